#include "model/graph/shape.h"

#include "base/error.h"

#include <stdio.h>

extents shape_of_sizes(const sym_int *sizes, size_t rank) {
  extents shape = {.rank = rank};
  for (size_t i = 0; i < rank; i++) set_size(&shape, i, sizes[i]);
  return shape;
}

sym_int size_between(const extents *shape, size_t first, size_t end) {
  sym_int product = fixed(1);
  while (first < end) product = sym_multiply(product, size_at(shape, first++));
  return product;
}

bool are_equal(const extents *a, const extents *b) {
  if (!have_same_sizes(a, b)) return false;
  for (size_t i = 0; i < a->rank; i++) sym_equal(size_at(a, i), size_at(b, i));
  return true;
}

bool is_within_limit(const extents *shape) {
  uint64_t elements = 1; /* an empty axis must not hide huge ones */
  for (size_t i = 0; i < shape->rank; i++)
    if (shape->dims[i] > KERN_MAX_TENSOR_ELEMENTS ||
        (elements *= max_size(shape->dims[i], 1)) > KERN_MAX_TENSOR_ELEMENTS)
      return false;
  return true;
}

bool has_open_sizes(const extents *shape) {
  for (size_t i = 0; i < shape->rank; i++)
    if (shape->symbols[i]) return true;
  return false;
}

size_t pin_size(extents *shape, size_t axis) {
  set_size(shape, axis, fixed(pinned(size_at(shape, axis))));
  return shape->dims[axis];
}

void pin_shape(extents *shape) {
  for (size_t i = 0; i < shape->rank; i++) pin_size(shape, i);
}

kern_status resolve_axis(int64_t given, size_t rank, size_t *axis) {
  if (given < -(int64_t)rank || given >= (int64_t)rank)
    return REFUSE("there is no axis %lld among %zu", (long long)given, rank);
  *axis = (size_t)(given < 0 ? given + (int64_t)rank : given);
  return KERN_OK;
}

kern_status insert_axis(extents *shape, int64_t given, sym_int size, size_t *axis) {
  if (shape->rank == KERN_MAX_RANK)
    return REFUSE("its output would have more than the limit of %d axes", KERN_MAX_RANK);
  TRY(resolve_axis(given, shape->rank + 1, axis));
  for (size_t i = shape->rank++; i > *axis; i--) set_size(shape, i, size_at(shape, i - 1));
  set_size(shape, *axis, size);
  return KERN_OK;
}

extents without_axis(extents shape, size_t axis) {
  for (shape.rank--; axis < shape.rank; axis++) set_size(&shape, axis, size_at(&shape, axis + 1));

  return shape;
}

shape_text describe_shape(const extents *shape) {
  shape_text s = {"scalar"};
  for (size_t i = 0, at = 0; i < shape->rank; i++)
    at += (size_t)snprintf(s.text + at, sizeof s.text - at, "%s%zu", i ? "x" : "", shape->dims[i]);
  return s;
}
