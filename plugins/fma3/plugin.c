#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("fma3", PLUGIN_LEVEL, KERN_FEATURE_AVX | KERN_FEATURE_FMA3, &rmax, &dwconv_f32,
                    &dwconv_f32_flat, &dwconv_f32_row, &dwconv_f32_3x3, &dwconv_f32_3x3_narrow,
                    &dwconv_f32_3x3_wide,
                    &pointwise AND_IN_ASSEMBLY(&dwconv_f32_3x3_strips, &dwconv_f32_3x3_lean,
                                               &dwconv_f32_3x3_streamed));
