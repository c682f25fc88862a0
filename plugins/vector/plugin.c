#include "../kernels/kernels.h"

#ifdef __i386__
#  define FEATURES KERN_FEATURE_SSE2
#else
#  define FEATURES 0
#endif

KERN_DECLARE_PLUGIN("vector", PLUGIN_LEVEL, FEATURES, &rmax, &window, &requantize, &dwconv_f32,
                    &dwconv_f32_row, &dwconv_f32_3x3, &dwconv_f32_3x3_narrow, &dwconv_f32_3x3_wide,
                    &pointwise, &dwconv_q8);
