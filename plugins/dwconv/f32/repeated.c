/* f32 depthwise convolution with a channel multiplier: the inner kernels for repeated.h. */
#include "kernel.h"

#define ELEMENT_IS_FLOAT
typedef float element;

extern const kern_kernel dwconv_f32_3x3_tiles, dwconv_f32_row_bands;
static const kern_kernel *const inner_kernels[] = {&dwconv_f32_3x3_tiles, &dwconv_f32_row_bands, NULL};

#include "dwconv/repeated.h"

REPEATED_KERNEL(dwconv_f32_repeated, F32_TYPE, SIMD_ARITHMETIC);
