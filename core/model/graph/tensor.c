#include "model/graph/tensor.h"

#include "base/error.h"

#include <stdio.h>

size_t elements_between(const extents *shape, size_t first, size_t end) {
  size_t product = 1;
  while (first < end) product *= shape->dims[first++];
  return product;
}

size_t to_dimension(int64_t value) {
  return value < 0 || value > KERN_MAX_TENSOR_ELEMENTS ? KERN_MAX_TENSOR_ELEMENTS + 1 : (size_t)value;
}

bool is_within_limit(const extents *shape) {
  uint64_t elements = 1; /* an empty axis must not hide huge ones */
  for (size_t i = 0; i < shape->rank; i++)
    if (shape->dims[i] > KERN_MAX_TENSOR_ELEMENTS ||
        (elements *= max_size(shape->dims[i], 1)) > KERN_MAX_TENSOR_ELEMENTS)
      return false;
  return true;
}

kern_status set_shape(tensor *t, extents shape) {
  if (!is_within_limit(&shape))
    return REFUSE("tensor \"%s\" has a negative size, or more than the limit of %d elements", t->name,
                  KERN_MAX_TENSOR_ELEMENTS);
  t->shape = shape;
  return KERN_OK;
}

kern_status resolve_axis(int64_t given, size_t rank, size_t *axis) {
  if (given < -(int64_t)rank || given >= (int64_t)rank)
    return REFUSE("there is no axis %lld among %zu", (long long)given, rank);
  *axis = (size_t)(given < 0 ? given + (int64_t)rank : given);
  return KERN_OK;
}

kern_status insert_axis(extents *shape, int64_t given, size_t size, size_t *axis) {
  if (shape->rank == KERN_MAX_RANK)
    return REFUSE("its output would have more than the limit of %d axes", KERN_MAX_RANK);
  TRY(resolve_axis(given, shape->rank + 1, axis));
  for (size_t i = shape->rank++; i > *axis; i--) shape->dims[i] = shape->dims[i - 1];
  shape->dims[*axis] = size;
  return KERN_OK;
}

kern_status require_integers(const tensor *t, const char *what, size_t count) {
  if (is_integer(t) && t->data && element_count(t) == count) return KERN_OK;
  return REFUSE("its %s must be %zu integers, not %s %s", what, count, describe_shape(&t->shape).text,
                type_text(t->type));
}

kern_status read_shape(const tensor *t, extents *shape) {
  *shape = (extents){.rank = min_size(element_count(t), KERN_MAX_RANK)};
  TRY(require_integers(t, "shape", shape->rank));
  for (size_t i = 0; i < shape->rank; i++) shape->dims[i] = to_dimension(integer_at(t, i));
  if (is_within_limit(shape)) return KERN_OK;
  return REFUSE("its shape has a negative size, or more than the limit of %d elements",
                KERN_MAX_TENSOR_ELEMENTS);
}

kern_status read_axes(const tensor *t, size_t rank, uint32_t *bits) {
  TRY(require_integers(t, "axes", min_size(element_count(t), (size_t)2 * KERN_MAX_RANK)));
  *bits = 0;
  for (size_t i = 0, axis = 0; i < element_count(t); i++) {
    TRY(resolve_axis(integer_at(t, i), rank, &axis));
    *bits |= 1u << axis % KERN_MAX_RANK;
  }
  return KERN_OK;
}

kern_status read_axis(const tensor *t, size_t rank, size_t *axis) {
  TRY(require_integers(t, "axis", 1));
  return resolve_axis(integer_at(t, 0), rank, axis);
}

kern_status require_rank(const tensor *t, const char *what, size_t rank) {
  if (t->shape.rank == rank) return KERN_OK;
  return REFUSE("its %s must have %zu axes, not the shape %s", what, rank, describe_shape(&t->shape).text);
}

shape_text describe_shape(const extents *shape) {
  shape_text s = {"scalar"};
  for (size_t i = 0, at = 0; i < shape->rank; i++)
    at += (size_t)snprintf(s.text + at, sizeof s.text - at, "%s%zu", i ? "x" : "", shape->dims[i]);
  return s;
}
