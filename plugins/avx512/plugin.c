#include "../kernels/kernels.h"

#ifdef SIMD_EMULATED
#  define FEATURES 0
#else
#  define FEATURES                                                                                           \
    (KERN_FEATURE_AVX512F | KERN_FEATURE_AVX512BW | KERN_FEATURE_AVX512DQ | KERN_FEATURE_AVX512VL)
#endif

KERN_DECLARE_PLUGIN("avx512", PLUGIN_LEVEL, FEATURES, &rmax, &window, &window_shift15, &window_shift12,
                    &requantize, &dwconv_f32, &dwconv_f32_row, &dwconv_f32_3x3, &dwconv_f32_3x3_narrow,
                    &dwconv_f32_3x3_streamed, &dwconv_f32_3x3_strips, &dwconv_f32_3x3_columns, &pointwise,
                    &dwconv_q8, &dwconv_q8_3x3, &dwconv_q8_row);
