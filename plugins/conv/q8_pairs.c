/* Quantized dense convolution on 16-bit multiplies: the arithmetic for blocks.h. x86's multiply of bytes
 * saturates, so inputs are widened as they are stashed, and weights as they are loaded. */
#include "simd/integer.h"

typedef int16_t stashed;
enum { WEIGHT_BYTES = SIMD_BYTES / 2, STASHED_SIGNED = false };

#include "product/pairs.h"

/* This builds on the products. */
#include "conv/q8.h"

/* And these on that. */
#include "conv/dynamic.h"
#include "conv/paths.h"
#include "conv/q8_product.h"

CONV_KERNELS(conv_q8, RANK_GENERAL, NULL, .types = Q_TYPES);
Q8_PRODUCT_KERNEL(product_q8, RANK_GENERAL, NULL);
DYNAMIC_KERNEL(dynamic_conv, RANK_GENERAL, NULL);
