/* The words of a formula that need shapes. */
#include "model/operators/formula.h"

#include "model/operators/movement/pad.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"

tensor *reshaped(formula *f, tensor *x, extents shape) {
  return are_equal(&x->shape, &shape) ? x : APPLY(f, PLAIN(reshape), x, x, list_of_sizes(f, &shape));
}

tensor *flattened(formula *f, tensor *x) { return reshaped(f, x, SYM_SHAPE(total_size(&x->shape))); }

tensor *as_matrix(formula *f, tensor *x, size_t axis) {
  return reshaped(f, x,
                  SYM_SHAPE(size_between(&x->shape, 0, axis), size_between(&x->shape, axis, x->shape.rank)));
}

tensor *sym_sliced(formula *f, tensor *x, size_t axis, sym_int first, sym_int count) {
  extents size = x->shape;
  sym_int corner[KERN_MAX_RANK] = {{0}};
  if (sym_equal(count, size_at(&size, axis))) return x;
  corner[axis] = first;
  set_size(&size, axis, count);
  return APPLY(f, PLAIN(slice), x, x, sym_list_of(f, corner, size.rank), list_of_sizes(f, &size));
}

tensor *along_axis(formula *f, tensor *list, size_t axis, size_t rank) {
  extents shape = {.rank = rank};
  for (size_t i = 0; i < rank; i++) set_size(&shape, i, i == axis ? total_size(&list->shape) : fixed(1));
  return reshaped(f, list, shape);
}

tensor *padded(formula *f, tensor *x, size_t axis, size_t before, size_t after, tensor *value) {
  size_t amounts[2 * KERN_MAX_RANK] = {0};
  amounts[2 * axis] = before, amounts[2 * axis + 1] = after;
  return before + after == 0 ? x : APPLY(f, PLAIN(pad), x, x, list_of(f, amounts, 2 * x->shape.rank), value);
}

tensor *with_size(formula *f, tensor *x, size_t axis, size_t size) {
  const size_t kept = min_size(size, pin_size(&x->shape, axis));
  return padded(f, sliced(f, x, axis, 0, kept), axis, 0, size - kept, NULL);
}

tensor *with_axes_in_order(formula *f, tensor *x, const size_t *order) {
  size_t same = 0;
  while (same < x->shape.rank && order[same] == same) same++;
  return same == x->shape.rank ? x : APPLY(f, PLAIN(transpose), x, x, list_of(f, order, x->shape.rank));
}

tensor *with_axes_swapped(formula *f, tensor *x, size_t first, size_t second) {
  size_t order[KERN_MAX_RANK];
  for (size_t i = 0; i < KERN_MAX_RANK; i++) order[i] = i == first ? second : i == second ? first : i;
  return with_axes_in_order(f, x, order);
}

tensor *with_rank(formula *f, tensor *x, size_t rank) {
  extents shape = x->shape;
  size_t axis = 0;
  while (shape.rank < rank) MUST(f, insert_axis(&shape, 0, fixed(1), &axis));
  return reshaped(f, x, shape);
}

tensor *filled(formula *f, tensor *value, extents shape) {
  return are_equal(&value->shape, &shape)
             ? value
             : APPLY(f, PLAIN(broadcast), value, value, list_of_sizes(f, &shape));
}
