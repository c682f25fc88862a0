#include "model/graph/tensor.h"

#include "base/error.h"
#include "base/hash.h"

#include <math.h>
#include <string.h>

/* Broadcasting, and much else, treats the sizes 0 and 1 in a way of their own. */
static void guard_open_sizes(extents *shape) {
  for (size_t i = 0; i < shape->rank; i++) {
    const sym_int size = size_at(shape, i);
    if (size.symbol) set_size(shape, i, sym_is_above(size, 1) ? simplified(size) : fixed(pinned(size)));
  }
}

kern_status set_shape(tensor *t, extents shape) {
  if (!is_within_limit(&shape))
    return REFUSE("tensor \"%s\" has a negative size, or more than the limit of %zu elements", t->name,
                  KERN_MAX_TENSOR_ELEMENTS);
  guard_open_sizes(&shape);
  t->shape = shape;
  return KERN_OK;
}

bool has_whole_numbers(const tensor *t) {
  if (!has_values(t) || element_count(t) > MOST_SYMBOLIC_ELEMENTS) return false;
  if (t->type != KERN_TYPE_F32) return is_integer(t) || t->type == KERN_TYPE_BOOL;
  for (size_t i = 0; t->data && i < element_count(t); i++) {
    const float x = ((const float *)t->data)[i];
    if (!(fabsf(x) <= LARGEST_WHOLE_FLOAT && x == truncf(x)) || (x == 0 && signbit(x))) return false;
  }
  return true;
}

sym_int whole_number_at(const tensor *t, size_t index) {
  return t->symbolic                 ? t->symbolic[index]
         : t->type == KERN_TYPE_F32  ? fixed((int64_t)((const float *)t->data)[index])
         : t->type == KERN_TYPE_BOOL ? fixed(((const uint8_t *)t->data)[index] != 0)
                                     : fixed(integer_in(t->data, t->type, index));
}

void set_whole_number(void *data, kern_type type, size_t index, int64_t value) {
  if (type == KERN_TYPE_F32)
    ((float *)data)[index] = (float)value;
  else if (type == KERN_TYPE_BOOL)
    ((uint8_t *)data)[index] = value != 0;
  else
    set_integer(data, type, index, value);
}

kern_status require_integers(const tensor *t, const char *what, size_t count) {
  if (is_integer(t) && has_values(t) && element_count(t) == count) return KERN_OK;
  return REFUSE("its %s must be %zu integers, not %s %s", what, count, describe_shape(&t->shape).text,
                type_text(t->type));
}

kern_status read_shape(const tensor *t, extents *shape) {
  *shape = (extents){.rank = min_size(element_count(t), KERN_MAX_RANK)};
  TRY(require_integers(t, "shape", shape->rank));
  for (size_t i = 0; i < shape->rank; i++) set_size(shape, i, sym_at(t, i));
  guard_open_sizes(shape);
  if (is_within_limit(shape)) return KERN_OK;
  return REFUSE("its shape has a negative size, or more than the limit of %zu elements",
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

bool is_small_constant(const tensor *t) {
  return has_values(t) && !t->is_input && !has_no_elements(t) && t->scales.count == 0 &&
         element_count(t) <= (is_integer(t) ? 2 * KERN_MAX_RANK : 1);
}

uint64_t hash_of_values(const tensor *t) {
  uint64_t hash = 0;
  for (size_t i = 0; i < element_count(t); i++) {
    uint64_t bits = t->symbolic ? (uint64_t)t->symbolic[i].value : 0;
    if (t->data) memcpy(&bits, (const char *)t->data + i * element_size(t), element_size(t));
    hash = (hash + bits) * GOLDEN_RATIO;
  }
  return hash;
}

bool are_same_constant(const tensor *a, const tensor *b) {
  if (a->type != b->type || !has_same_scale(a, b) || !has_same_shape(a, b) || !a->data != !b->data)
    return false;
  if (a->data) return memcmp(a->data, b->data, byte_count(a)) == 0;
  for (size_t i = 0; i < element_count(a); i++)
    if (simplified(a->symbolic[i]).symbol != simplified(b->symbolic[i]).symbol ||
        a->symbolic[i].value != b->symbolic[i].value)
      return false;
  return true;
}
