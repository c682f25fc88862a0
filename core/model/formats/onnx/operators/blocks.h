/* Constants of 4 or 8 bits, with a scale for each block along one axis. */
#pragma once

#include "model/formats/onnx/operator.h"

/* A constant of 4 bits, with a byte for each element. Any other tensor is returned as it is. */
tensor *widened_nibbles(formula *f, tensor *t);
/* What each of `count` places along an axis gets, of a tensor that has one element there for each block. */
tensor *repeated_for_blocks(formula *f, tensor *t, size_t axis, size_t block, sym_int count);

/* The `prepare` of Gather: a large table that is dequantized first stays as it is, and only its rows are. */
void prepare_gather(formula *f, node *n);

/* Below so many, weights stay in the cache as floats, and are quicker to use so. */
enum { MANY_WEIGHTS = 32 << 10 };

/* The weights in each of a DequantizeLinear's blocks along one axis of its matrix, which has that shape. It
 * is all of that axis if there is a scale for each index along the other, or only one. 0 if the scales vary
 * in another way, or if they or the zero points are no constants that fit. */
size_t block_along(const node *dequantize, const extents *matrix, size_t axis);
