#include "../kernels/kernels.h"

/* On 64-bit Arm this plugin is fused already, and stands in for neonfma. */
#ifdef __aarch64__
#  define IN_ORDER_KERNEL , &dwconv_f32_3x3_in_order
#else
#  define IN_ORDER_KERNEL
#endif

KERN_DECLARE_PLUGIN("neon", PLUGIN_LEVEL, KERN_FEATURE_NEON, &rmax, &window, &window_shift15, &window_shift12,
                    &requantize, &dwconv_f32, &dwconv_f32_row, &dwconv_f32_3x3, &dwconv_f32_3x3_narrow,
                    &dwconv_f32_3x3_wide, &pointwise, &dwconv_q8, &dwconv_q8_3x3,
                    &dwconv_q8_row IN_ORDER_KERNEL);
