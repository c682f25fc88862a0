/* Quantized depthwise convolution with a channel multiplier: the inner kernels for repeated.h. */
#include "kernel.h"
#include "simd/integer.h"

typedef uint8_t element;

extern const kern_kernel dwconv_q8_quads_3x3_narrow, dwconv_q8_quads_3x3, dwconv_q8_quads_5x5,
    dwconv_q8_quads_spaced, dwconv_q8_3x3_asm_warm, dwconv_q8_3x3, dwconv_q8_row;
static const kern_kernel *const inner_kernels[] = {
#if HAS_MASKS && HAS_DOT_PRODUCT
    &dwconv_q8_quads_3x3_narrow,
    &dwconv_q8_quads_3x3,
    &dwconv_q8_quads_5x5,
#endif
#if defined(KERN_ASSEMBLY) && SIMD_BYTES == 32 && !HAS_DOT_PRODUCT
    &dwconv_q8_3x3_asm_warm,
#endif
    &dwconv_q8_3x3,
    &dwconv_q8_row,
#if HAS_MASKS && HAS_DOT_PRODUCT
    &dwconv_q8_quads_spaced,
#endif
    NULL};

#include "dwconv/repeated.h"

REPEATED_KERNEL(dwconv_q8_repeated, Q_TYPES, 0);
