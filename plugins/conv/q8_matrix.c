/* Quantized dense convolution on Arm's smmla. */
#include "product/matrix.h"

typedef uint8_t stashed;

#include "conv/q8.h"

/* These build on that. */
#include "conv/dynamic.h"
#include "conv/paths.h"
#include "conv/q8_product.h"

CONV_KERNELS(conv_q8_matrix, RANK_TUNED, NULL, .types = Q_TYPES);
Q8_PRODUCT_KERNEL(product_q8_matrix, RANK_TUNED, NULL);
DYNAMIC_KERNEL(dynamic_conv_matrix, RANK_TUNED, NULL);
