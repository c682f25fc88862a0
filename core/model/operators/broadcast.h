/* Broadcasting: shapes line up at their last axes, and an axis of size 1 is repeated. */
#pragma once

#include "model/graph/tensor.h"

static inline size_t dim_under(const extents *input, size_t rank, size_t axis) {
  return axis + input->rank < rank ? 1 : input->dims[axis + input->rank - rank];
}

/* In elements, along an axis of the output; 0 if the input is broadcast there. */
static inline size_t broadcast_stride(const extents *input, const extents *output, size_t axis) {
  return dim_under(input, output->rank, axis) == 1
             ? 0
             : (size_t)stride_of(input, axis + input->rank - output->rank);
}

/* False if the shapes do not fit. */
static inline bool broadcast_together(const extents *a, const extents *b, extents *both) {
  *both = (extents){.rank = max_size(a->rank, b->rank)};
  for (size_t i = 0; i < both->rank; i++) {
    const size_t first = dim_under(a, both->rank, i), second = dim_under(b, both->rank, i);
    if (first != second && first != 1 && second != 1) return false;
    both->dims[i] = first == 1 ? second : first;
  }
  return true;
}
