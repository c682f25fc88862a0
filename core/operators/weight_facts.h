/* What kernels may be told of a layer's weights. */
#pragma once

#include <kern/plugin.h>

/* Whether they are all from -64 to 64. */
bool are_7_bit(const int8_t *weights, size_t count);

/* In a column of S8 or U8, as kern_extended_shape has them. */
size_t count_small_quads(const uint8_t *column, size_t depth, kern_type type, int32_t zero_point);

/* KERN_PRODUCT_WEIGHTS_FIT_F16 and _BF16, as far as they hold. */
uint32_t narrow_types_of(const float *weights, size_t count);

/* Rounding to 16 bits gives errors that go by the norm of a whole row. That suits trained weights, which are
 * dense and of both signs. It would blur what a selection picks, or what a box filter or a band of a filter
 * bank leaves of a loud signal. This looks at a sample of the columns. */
bool look_trained(const kern_product_weights *weights, size_t depth, size_t columns);
/* Whether all are finite, and the largest is as KERN_PRECISION_16_BITS needs it. */
bool are_of_usual_size(const float *weights, size_t count);

/* A column has so many weights of each sign, or more, if it is like a trained one. */
static inline size_t least_of_each_sign(size_t depth) { return (depth + 15) / 16; }
