#include "model/operators/movement/views.h"

#include "model/operators/elementwise/map_step.h"
#include "model/operators/sequence/control.h"

static kern_status lower_view(planner *p, const node *n) {
  return share_storage(p, output_of(n), n->inputs[0]);
}

static kern_status infer_reshape(node *n) {
  const tensor *x = n->inputs[0], *sizes = n->inputs[1];
  const size_t rank = min_size(element_count(sizes), KERN_MAX_RANK);
  TRY(require_integers(sizes, "shape", rank));
  extents shape = {.rank = rank};
  size_t rest = rank; /* the axis of the first -1 */
  for (size_t i = 0; i < rank; i++) {
    const sym_int size = sym_at(sizes, i);
    if (rest == rank && sym_is(size, -1)) rest = i;
    set_size(&shape, i, rest == i ? fixed(1) : size);
  }
  tensor *y = output_of(n);
  const sym_int count = total_size(&x->shape);
  TRY(set_shape(y, shape));
  if (rest < rank && !has_no_elements(y)) {
    set_size(&shape, rest, sym_divide(count, total_size(&y->shape)));
    TRY(set_shape(y, shape));
  }
  if (sym_equal(total_size(&y->shape), count)) return KERN_OK;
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
    if (from->dims[i] != 1 || !(named >> i & 1)) append_size(&shape, size_at(from, i));
  return set_shape(output_of(n), shape);
}

static kern_status infer_unsqueeze(node *n) {
  TRY(require_integers(n->inputs[1], "axis", 1));
  extents shape = n->inputs[0]->shape;
  size_t axis = 0;
  TRY(insert_axis(&shape, integer_at(n->inputs[1], 0), fixed(1), &axis));
  return set_shape(output_of(n), shape);
}

static kern_status infer_complex_view(node *n) {
  extents shape = n->inputs[0]->shape;
  size_t axis = 0;
  if (output_of(n)->type == TYPE_COMPLEX) return set_shape(output_of(n), without_axis(shape, shape.rank - 1));
  TRY(insert_axis(&shape, -1, fixed(2), &axis));
  return set_shape(output_of(n), shape);
}

const node_kind complex_view_kind = {
    .flags = TAKES_OPEN_SIZES, .infer = infer_complex_view, .lower = lower_view};

#define VIEW_KIND(infer_shape)                                                                               \
  {                                                                                                          \
    .types = MOVABLE_TYPES | F16_TYPE, .parameters = PARAMETERS_FROM(1),                                     \
    .flags = TAKES_EMPTY | TAKES_OPEN_SIZES, .infer = (infer_shape), .lower = lower_view, .moved_inputs = 1  \
  }

const node_kind identity_kind = VIEW_KIND(infer_same_shape);
const node_kind reshape_kind = VIEW_KIND(infer_reshape);
const node_kind squeeze_kind = VIEW_KIND(infer_squeeze);
const node_kind unsqueeze_kind = VIEW_KIND(infer_unsqueeze);

static kern_status infer_shape_of(node *n) {
  if (!is_integer(output_of(n))) return REFUSE("its output must be of integers");
  return set_shape(output_of(n), SHAPE(n->inputs[0]->shape.rank));
}

static kern_status lower_shape_of(planner *p, const node *n) {
  return set_values_to_shape(p->graph, output_of(n), &n->inputs[0]->shape);
}

const node_kind shape_kind = {.types = MOVABLE_TYPES,
                              .flags = TAKES_EMPTY | CHANGES_TYPE | READS_ONLY_SHAPES | TAKES_OPEN_SIZES,
                              .infer = infer_shape_of,
                              .lower = lower_shape_of};

void skip_identity(graph *g, tensor *output) {
  node *identity = output->producer;
  tensor *result = identity && identity->kind == &identity_kind ? identity->inputs[0] : NULL;
  node *source = result ? result->producer : NULL;
  if (source == NULL || source->kind == &loop_kind || result->readers > 1 || !has_same_scale(result, output))
    return;
  for (size_t i = 0; i < source->output_count; i++)
    if (source->outputs[i] == result) source->outputs[i] = output;
  detach_node(g, identity);
  output->producer = source;
}
