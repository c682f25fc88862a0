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
  const extents *shorter = a->rank < b->rank ? a : b;
  *both = a->rank < b->rank ? *b : *a;
  for (size_t i = 0, axis = both->rank - shorter->rank; i < shorter->rank; i++, axis++) {
    if (both->dims[axis] == 1) set_size(both, axis, size_at(shorter, i));
    if (shorter->dims[i] != 1 && !sym_equal(size_at(both, axis), size_at(shorter, i))) return false;
  }
  return true;
}

/* Whether broadcasting the two together leaves the second as it is. */
static inline bool broadcasts_to(const extents *from, const extents *to) {
  extents both;
  return broadcast_together(from, to, &both) && are_equal(&both, to);
}
