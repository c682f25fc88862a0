#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("sse41", PLUGIN_LEVEL, KERN_FEATURE_SSE41, &requantize, &dwconv_q8_3x3, &dwconv_q8_row);
