#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("avx2", PLUGIN_LEVEL, KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3, &window, &window_shift15,
                    &window_shift12, &requantize, &dwconv_q8, &dwconv_q8_flat, &dwconv_q8_3x3,
                    &dwconv_q8_row AND_IN_ASSEMBLY(&dwconv_q8_3x3_lean));
