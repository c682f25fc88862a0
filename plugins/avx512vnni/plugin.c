#include "../kernels/kernels.h"

#ifdef SIMD_EMULATED
#  define FEATURES 0
#else
#  define FEATURES                                                                                           \
    (KERN_FEATURE_AVX512F | KERN_FEATURE_AVX512BW | KERN_FEATURE_AVX512DQ | KERN_FEATURE_AVX512VL |          \
     KERN_FEATURE_AVX512VNNI)
#endif

KERN_DECLARE_PLUGIN("avx512vnni", PLUGIN_LEVEL, FEATURES, &dwconv_q8_3x3, &dwconv_q8_row, &dwconv_q8_dot,
                    &dwconv_q8_stacked);
