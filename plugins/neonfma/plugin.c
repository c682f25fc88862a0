#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("neonfma", PLUGIN_LEVEL, KERN_FEATURE_NEON_FMA, &dwconv_f32, &dwconv_f32_row,
                    &dwconv_f32_3x3, &dwconv_f32_3x3_narrow, &dwconv_f32_3x3_wide, &pointwise,
                    &dwconv_f32_3x3_in_order);
