#include "model/operators/views.h"

#include "model/operators/map_step.h"

static kern_status lower_view(planner *p, const node *n) {
  return share_storage(p, output_of(n), n->inputs[0]);
}

static kern_status infer_reshape(node *n) {
  const tensor *x = n->inputs[0], *dims = n->inputs[1];
  TRY(require_integers(dims, "shape", min_size(element_count(dims), KERN_MAX_RANK)));
  extents shape = {.rank = element_count(dims)};
  size_t *open = NULL; /* the first -1 takes what is left */
  for (size_t i = 0; i < shape.rank; i++) {
    const bool is_open = integer_at(dims, i) == -1 && open == NULL;
    shape.dims[i] = is_open ? 1 : to_dimension(integer_at(dims, i));
    if (is_open) open = &shape.dims[i];
  }
  TRY(set_shape(output_of(n), shape));
  if (open && element_count(output_of(n)) > 0) *open = element_count(x) / element_count(output_of(n));
  TRY(set_shape(output_of(n), shape));
  if (element_count(output_of(n)) == element_count(x)) return KERN_OK;
  return REFUSE("it cannot turn %s into %s", describe_shape(&x->shape).text, describe_shape(&shape).text);
}

static kern_status infer_squeeze(node *n) {
  const extents *from = &n->inputs[0]->shape;
  const size_t count = element_count(n->inputs[1]);
  TRY(require_integers(n->inputs[1], "axes", min_size(count, (size_t)2 * KERN_MAX_RANK)));
  uint32_t named = count ? 0 : UINT32_MAX;
  for (size_t i = 0, axis = 0; i < count; i++) {
    TRY(resolve_axis(integer_at(n->inputs[1], i), from->rank, &axis));
    if (from->dims[axis] != 1)
      return REFUSE("it cannot drop axis %zu of %s", axis, describe_shape(from).text);
    named |= 1u << axis;
  }
  extents shape = {0};
  for (size_t i = 0; i < from->rank; i++)
    if (from->dims[i] != 1 || !(named >> i & 1)) shape.dims[shape.rank++] = from->dims[i];
  return set_shape(output_of(n), shape);
}

static kern_status infer_unsqueeze(node *n) {
  TRY(require_integers(n->inputs[1], "axis", 1));
  extents shape = n->inputs[0]->shape;
  size_t axis = 0;
  TRY(insert_axis(&shape, integer_at(n->inputs[1], 0), 1, &axis));
  return set_shape(output_of(n), shape);
}

#define VIEW_KIND(infer_shape)                                                                               \
  {                                                                                                          \
    .types = MOVABLE_TYPES, .parameters = PARAMETERS_FROM(1), .flags = TAKES_EMPTY, .infer = (infer_shape),  \
    .lower = lower_view                                                                                      \
  }

const node_kind identity_kind = VIEW_KIND(infer_same_shape);
const node_kind reshape_kind = VIEW_KIND(infer_reshape);
const node_kind squeeze_kind = VIEW_KIND(infer_squeeze);
const node_kind unsqueeze_kind = VIEW_KIND(infer_unsqueeze);

static kern_status infer_shape_of(node *n) {
  if (!is_integer(output_of(n))) return REFUSE("its output must be of integers");
  return set_shape(output_of(n), (extents){1, {n->inputs[0]->shape.rank}});
}

static kern_status lower_shape_of(planner *p, const node *n) {
  return make_shape_constant(p->graph, output_of(n), &n->inputs[0]->shape);
}

const node_kind shape_kind = {.types = MOVABLE_TYPES,
                              .flags = TAKES_EMPTY | CHANGES_TYPE | READS_ONLY_SHAPES,
                              .infer = infer_shape_of,
                              .lower = lower_shape_of};
