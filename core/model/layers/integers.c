/* The arithmetic on shapes that converters leave in a model whose batch is unknown. It is all done at
 * loading. */
#include "model/layers/layers.h"
#include "model/tflite_names.h"

#include <math.h>

static int32_t saturated(int64_t value) {
  return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : (int32_t)value;
}

kern_status infer_shape_of(node *n) {
  if (n->output->type != TYPE_I32) return REFUSE("its output must be of integers");
  return set_shape(n->output, (extents){1, {n->inputs[0]->shape.rank}});
}

kern_status fold_shape_of(planner *p, const node *n) {
  int32_t *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < n->inputs[0]->shape.rank; i++) y[i] = (int32_t)n->inputs[0]->shape.dims[i];
  return KERN_OK;
}

kern_status fold_cast(planner *p, const node *n) {
  const tensor *x = n->inputs[0];
  if (x->type == n->output->type) return lower_as_alias(p, n);
  if (is_quantized(x) || is_quantized(n->output))
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks casts to or from 8 bits");
  void *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < element_count(x); i++)
    if (x->type == TYPE_I32)
      ((float *)y)[i] = (float)integer_at(x, i);
    else
      ((int32_t *)y)[i] = (int32_t)fmax(INT32_MIN, fmin(((const float *)x->data)[i], INT32_MAX));
  return KERN_OK;
}

kern_status infer_gather(node *n) {
  size_t axis = 0;
  TRY(require_rank(n->inputs[0], "input", 1));
  TRY(resolve_axis(n->axis, 1, &axis));
  TRY(require_integers(n->inputs[1], "indices", element_count(n->inputs[1])));
  return set_shape(n->output, n->inputs[1]->shape);
}

kern_status fold_gather(planner *p, const node *n) {
  int32_t *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < element_count(n->output); i++) {
    const int64_t index = integer_at(n->inputs[1], i), count = (int64_t)element_count(n->inputs[0]);
    if (index < 0 || index >= count)
      return REFUSE("it takes index %lld of %lld", (long long)index, (long long)count);
    y[i] = (int32_t)integer_at(n->inputs[0], (size_t)index);
  }
  return KERN_OK;
}

kern_status fold_product(planner *p, const node *n) {
  if (element_count(n->output) != 1)
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks products of only some axes");
  TRY(arena_charge(p->scratch, byte_count(n->inputs[0]))); /* so that many of them cannot take for ever */
  int32_t *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  *y = 1;
  for (size_t i = 0; i < element_count(n->inputs[0]); i++) *y = saturated(*y * integer_at(n->inputs[0], i));
  return KERN_OK;
}

static int64_t input_under(const tensor *input, const extents *output, size_t index) {
  size_t at = 0;
  for (size_t axis = output->rank; axis-- > 0; index /= output->dims[axis])
    at += index % output->dims[axis] * broadcast_stride(&input->shape, output, axis);
  return integer_at(input, at);
}

static int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

static int64_t combine(int32_t code, int64_t a, int64_t b) {
  switch (code) {
  case OP_ADD:
    return a + b;
  case OP_SUB:
    return a - b;
  case OP_MUL:
    return a * b;
  case OP_DIV:
    return a / b;
  case OP_FLOOR_DIV:
    return divide_down(a, b);
  case OP_FLOOR_MOD:
    return a - divide_down(a, b) * b;
  case OP_MAXIMUM:
    return a > b ? a : b;
  default:
    return a < b ? a : b;
  }
}

kern_status fold_integers(planner *p, const node *n) {
  const bool divides = n->code == OP_DIV || n->code == OP_FLOOR_DIV || n->code == OP_FLOOR_MOD;
  int32_t *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < element_count(n->output); i++) {
    const int64_t a = input_under(n->inputs[0], &n->output->shape, i),
                  b = input_under(n->inputs[1], &n->output->shape, i);
    if (divides && b == 0) return REFUSE("it divides by 0");
    y[i] = (int32_t)fmax(n->min, fmin(saturated(combine(n->code, a, b)), n->max));
  }
  return KERN_OK;
}
