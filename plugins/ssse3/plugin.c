#include "../kernels/kernels.h"

KERN_DECLARE_PLUGIN("ssse3", PLUGIN_LEVEL, KERN_FEATURE_SSSE3, &window_shift12, &requantize);
