/* PRODUCT of a dynamic-range layer on x86's multiply of bytes, for weights so small that it cannot saturate.
 */
#define HAS_7_BIT_WEIGHTS
#include "product/quads.h"

/* This builds on the arithmetic. */
#include "product/byte_dots.h"

static bool accepts(const kern_shape *s) {
  return is_dynamic_layer(s) && kern_extended(s)->has_7_bit_weights;
}

BYTE_DOTS_KERNEL(product_bytes_7_bit, RANK_ALTERNATIVE, accepts);
