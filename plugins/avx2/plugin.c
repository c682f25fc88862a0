#include "../kernels/kernels.h"

#ifdef __x86_64__
#  define ASSEMBLY_KERNELS , &dwconv_q8_3x3_lean
#else
#  define ASSEMBLY_KERNELS
#endif

KERN_DECLARE_PLUGIN("avx2", PLUGIN_LEVEL, KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3, &window, &window_shift15,
                    &window_shift12, &requantize, &dwconv_q8, &dwconv_q8_3x3,
                    &dwconv_q8_row ASSEMBLY_KERNELS);
