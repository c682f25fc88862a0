/* Quantized dense convolution on 16-bit multiplies: the arithmetic for blocks.h. x86's multiply of bytes
 * saturates, so inputs are widened as they are stashed, and weights as they are loaded. */
#include "simd/integer.h"

typedef int16_t stashed;
enum { WEIGHT_BYTES = SIMD_BYTES / 2, STASHED_SIGNED = false };

#include "product/pairs.h"

/* This builds on the products. */
#include "conv/q8.h"

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  add_pixel_terms(j, sums, pixels, vectors);
}
#include "conv/dynamic.h"
#include "conv/paths.h"

CONV_KERNELS(conv_q8, RANK_GENERAL, NULL, .types = Q_TYPES);
DYNAMIC_KERNEL(dynamic_conv, RANK_GENERAL, NULL);
