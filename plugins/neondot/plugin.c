#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("neondot", PLUGIN_LEVEL, KERN_FEATURE_NEON_DOT, &dwconv_q8_dot, &dwconv_q8_dot_3x3);
