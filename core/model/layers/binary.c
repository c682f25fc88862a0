/* ADD, SUB, MUL and PRELU. The kernels can repeat a row of an input but not an element, and are slow on short
 * rows. So an input that is broadcast along short last axes is first spread out. */
#include "model/layers/copy.h"
#include "model/layers/elementwise.h"
#include "model/layers/layers.h"
#include "model/tflite_names.h"

/* Shapes line up at their last axes. */
static size_t dim_under(const extents *input, size_t rank, size_t axis) {
  return axis + input->rank < rank ? 1 : input->dims[axis + input->rank - rank];
}

size_t broadcast_stride(const extents *input, const extents *output, size_t axis) {
  return dim_under(input, output->rank, axis) == 1
             ? 0
             : (size_t)stride_of(input, axis + input->rank - output->rank);
}

kern_status infer_binary(node *n) {
  const extents *a = &n->inputs[0]->shape, *b = &n->inputs[1]->shape;
  extents shape = {.rank = max_size(a->rank, b->rank)};
  for (size_t i = 0; i < shape.rank; i++) {
    const size_t first = dim_under(a, shape.rank, i), second = dim_under(b, shape.rank, i);
    if (first != second && first != 1 && second != 1)
      return REFUSE("its inputs, %s and %s, cannot be broadcast together", describe_shape(a).text,
                    describe_shape(b).text);
    shape.dims[i] = first == 1 ? second : first;
  }
  return set_shape(n->output, shape);
}

/* Makes the input as large as the output along the last axes, far enough for a row to fill some vectors. It
 * stops before a long axis, along which the step itself repeats the input. A small constant is spread once.
 * Anything else is spread at each run, so only as far as it stays small beside the output. */
static kern_status spread(planner *p, const extents *output, tensor **input) {
  enum { LONGEST_ROW = 2048, MOST_KEPT = 4096, SMALL_FRACTION = 8 };
  tensor *given = *input;
  extents shape = *output;
  const size_t most =
      max_size(elements_between(output, 0, output->rank) / SMALL_FRACTION, given->data ? MOST_KEPT : 0);
  copy_pattern pattern = {.rank = shape.rank};
  bool is_long_enough = false;
  for (size_t i = shape.rank, row = 1; i-- > 0; row *= shape.dims[i]) {
    is_long_enough |= row >= GOOD_ROW || (uint64_t)row * shape.dims[i] > LONGEST_ROW ||
                      (row > 1 && (uint64_t)element_count(given) * shape.dims[i] > most);
    if (is_long_enough) shape.dims[i] = dim_under(&given->shape, shape.rank, i);
    pattern.axes[i] = (copy_axis){shape.dims[i], (ptrdiff_t)broadcast_stride(&given->shape, output, i), 0};
  }
  if (elements_between(&shape, 0, shape.rank) == element_count(given)) return KERN_OK;
  fill_in_order(&pattern);
  TRY(new_tensor(p->scratch, given, shape, input));
  const bool was_folding = p->is_folding;
  p->is_folding |= given->data && element_count(*input) <= MOST_KEPT;
  const kern_status status = add_copy(p, pattern, given, *input);
  p->is_folding = was_folding;
  return status;
}

static row_layout lay_out_rows(const extents *a, const extents *b, const extents *y) {
  row_layout r = {.length = 1, .axes = {{.count = 1}}};
  for (size_t i = y->rank; i-- > 0;) {
    const size_t count = y->dims[i], a_stride = broadcast_stride(a, y, i),
                 b_stride = broadcast_stride(b, y, i);
    row_axis *inner = &r.axes[r.rank - (r.rank > 0)];
    if (count == 1) continue;
    if (r.rank == 0 && a_stride == r.length && b_stride == r.length)
      r.length *= count;
    else if (r.rank > 0 && a_stride == inner->a_stride * inner->count &&
             b_stride == inner->b_stride * inner->count)
      inner->count *= count;
    else
      r.axes[r.rank++] = (row_axis){count, a_stride, b_stride};
  }
  return r;
}

kern_status add_binary(planner *p, elementwise_desc desc, tensor *a, tensor *b, tensor *y) {
  TRY(spread(p, &y->shape, &a));
  TRY(spread(p, &y->shape, &b));
  return add_elementwise(p, desc, lay_out_rows(&a->shape, &b->shape, &y->shape), a, b, y);
}

kern_status add_binary_with_number(planner *p, elementwise_desc desc, tensor *a, float number, tensor *y) {
  tensor *b = NULL;
  float *value = NULL;
  TRY(new_tensor(p->scratch, a, (extents){0}, &b));
  TRY(make_constant(p->scratch, b, (void *)&value));
  *value = number;
  return add_binary(p, desc, a, b, y);
}

kern_status lower_binary(planner *p, const node *n) {
  if (is_integer(n->output)) return fold_integers(p, n);
  const kern_operator op = n->code == OP_ADD   ? KERN_OPERATOR_ADD
                           : n->code == OP_SUB ? KERN_OPERATOR_SUBTRACT
                           : n->code == OP_MUL ? KERN_OPERATOR_MULTIPLY
                                               : KERN_OPERATOR_PRELU;
  return add_binary(
      p, (elementwise_desc){.op = op, .min = bound_in(n->output, n->min), .max = bound_in(n->output, n->max)},
      n->inputs[0], n->inputs[1], n->output);
}
