/* PRODUCT of a dynamic-range layer, on Arm's smmla. */
#include "product/matrix.h"

/* This builds on the arithmetic. */
#include "product/byte_dots.h"

BYTE_DOTS_KERNEL(product_bytes_matrix, RANK_TUNED);
