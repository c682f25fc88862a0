#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("sse2", PLUGIN_LEVEL, KERN_FEATURE_SSE2, &rmax, &window, &window_shift15, &requantize,
                    &dwconv_f32, &dwconv_f32_row, &dwconv_f32_3x3, &dwconv_f32_3x3_narrow,
                    &dwconv_f32_3x3_wide, &pointwise, &dwconv_q8, &dwconv_q8_3x3, &dwconv_q8_row);
