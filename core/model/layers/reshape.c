/* RESHAPE, SQUEEZE and EXPAND_DIMS, which take no step: the output shares the input's bytes. */
#include "model/layers/layers.h"

kern_status lower_as_alias(planner *p, const node *n) {
  (void)p;
  share_storage(n->output, n->inputs[0]);
  return KERN_OK;
}

kern_status infer_reshape(node *n) {
  const tensor *x = n->inputs[0], *second = n->input_count > 1 ? n->inputs[1] : NULL;
  const tensor *dims = second && second->shape.rank == 1 ? second : n->list;
  if (dims == NULL) return REFUSE("it is given no shape");
  TRY(require_integers(dims, "shape", min_size(element_count(dims), KERN_MAX_RANK)));
  extents shape = {.rank = element_count(dims)};
  if (dims == n->list && shape.rank == 1 && integer_at(dims, 0) == 0)
    shape.rank = 0;    /* how old files say scalar */
  size_t *open = NULL; /* the first -1 takes what is left */
  for (size_t i = 0; i < shape.rank; i++) {
    const bool is_open = integer_at(dims, i) == -1 && open == NULL;
    shape.dims[i] = is_open ? 1 : to_dimension(integer_at(dims, i));
    if (is_open) open = &shape.dims[i];
  }
  TRY(set_shape(n->output, shape));
  if (open && element_count(n->output) > 0) *open = element_count(x) / element_count(n->output);
  TRY(set_shape(n->output, shape));
  if (element_count(n->output) == element_count(x)) return KERN_OK;
  return REFUSE("it cannot turn %s into %s", describe_shape(&x->shape).text, describe_shape(&shape).text);
}

kern_status infer_squeeze(node *n) {
  const extents *from = &n->inputs[0]->shape;
  const size_t count = n->list ? element_count(n->list) : 0;
  uint32_t named = count ? 0 : UINT32_MAX;
  for (size_t i = 0, axis = 0; i < count; i++) {
    TRY(resolve_axis(integer_at(n->list, i), from->rank, &axis));
    if (from->dims[axis] != 1)
      return REFUSE("it cannot drop axis %zu of %s", axis, describe_shape(from).text);
    named |= 1u << axis;
  }
  extents shape = {0};
  for (size_t i = 0; i < from->rank; i++)
    if (from->dims[i] != 1 || !(named >> i & 1)) shape.dims[shape.rank++] = from->dims[i];
  return set_shape(n->output, shape);
}

kern_status insert_axis(extents *shape, int64_t given, size_t size, size_t *axis) {
  if (shape->rank == KERN_MAX_RANK)
    return REFUSE("its output would have more than the limit of %d axes", KERN_MAX_RANK);
  TRY(resolve_axis(given, shape->rank + 1, axis));
  for (size_t i = shape->rank++; i > *axis; i--) shape->dims[i] = shape->dims[i - 1];
  shape->dims[*axis] = size;
  return KERN_OK;
}

kern_status infer_expand_dims(node *n) {
  TRY(require_integers(n->inputs[1], "axis", 1));
  extents shape = n->inputs[0]->shape;
  size_t axis = 0;
  TRY(insert_axis(&shape, integer_at(n->inputs[1], 0), 1, &axis));
  return set_shape(n->output, shape);
}
