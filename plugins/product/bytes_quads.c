/* PRODUCT of a dynamic-range layer, on dot products of four bytes. */
#include "product/quads.h"

/* This builds on the arithmetic. */
#include "product/byte_dots.h"

BYTE_DOTS_KERNEL(product_bytes_dot, RANK_ALTERNATIVE);
