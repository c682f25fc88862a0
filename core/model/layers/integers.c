/* The arithmetic on shapes that converters leave in a model whose batch is unknown. It is all done at
 * loading. */
#include "model/layers/layers.h"
#include "model/tflite_names.h"

#include <math.h>

/* What does not fit the type wraps, as in LiteRT. */
static void set_integer(const tensor *t, void *data, size_t index, uint64_t bits) {
  if (t->type == TYPE_I64)
    ((uint64_t *)data)[index] = bits;
  else
    ((uint32_t *)data)[index] = (uint32_t)bits;
}

static int64_t truncated(float value, element_type type) {
  const int64_t most = type == TYPE_I64 ? INT64_MAX : INT32_MAX;
  return isnan(value) ? 0 : value >= (float)most ? most : value <= -(float)most ? -most - 1 : (int64_t)value;
}

kern_status infer_shape_of(node *n) {
  if (!is_integer(n->output)) return REFUSE("its output must be of integers");
  return set_shape(n->output, (extents){1, {n->inputs[0]->shape.rank}});
}

kern_status fold_shape_of(planner *p, const node *n) {
  void *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < n->inputs[0]->shape.rank; i++)
    set_integer(n->output, y, i, n->inputs[0]->shape.dims[i]);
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
    if (!is_integer(n->output))
      ((float *)y)[i] = (float)exact_integer_at(x, i);
    else
      set_integer(n->output, y, i,
                  (uint64_t)(is_integer(x) ? exact_integer_at(x, i)
                                           : truncated(((const float *)x->data)[i], n->output->type)));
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
  void *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < element_count(n->output); i++) {
    const int64_t index = exact_integer_at(n->inputs[1], i), count = (int64_t)element_count(n->inputs[0]);
    if (index < 0 || index >= count)
      return REFUSE("it takes index %lld of %lld", (long long)index, (long long)count);
    set_integer(n->output, y, i, (uint64_t)exact_integer_at(n->inputs[0], (size_t)index));
  }
  return KERN_OK;
}

kern_status fold_product(planner *p, const node *n) {
  if (element_count(n->output) != 1)
    return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks products of only some axes");
  TRY(arena_charge(p->scratch, byte_count(n->inputs[0]))); /* so that many of them cannot take for ever */
  void *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  uint64_t product = 1;
  for (size_t i = 0; i < element_count(n->inputs[0]); i++)
    product *= (uint64_t)exact_integer_at(n->inputs[0], i);
  set_integer(n->output, y, 0, product);
  return KERN_OK;
}

static int64_t input_under(const tensor *input, const extents *output, size_t index) {
  size_t at = 0;
  for (size_t axis = output->rank; axis-- > 0; index /= output->dims[axis])
    at += index % output->dims[axis] * broadcast_stride(&input->shape, output, axis);
  return exact_integer_at(input, at);
}

/* Dividing the lowest integer by -1 would trap. */
static uint64_t divide(int64_t a, int64_t b, bool rounds_down) {
  if (b == -1) return -(uint64_t)a;
  return (uint64_t)(a / b - (rounds_down && a % b != 0 && (a < 0) != (b < 0)));
}

static uint64_t combine(int32_t code, int64_t a, int64_t b) {
  switch (code) {
  case OP_ADD:
    return (uint64_t)a + (uint64_t)b;
  case OP_SUB:
    return (uint64_t)a - (uint64_t)b;
  case OP_MUL:
    return (uint64_t)a * (uint64_t)b;
  case OP_DIV:
  case OP_FLOOR_DIV:
    return divide(a, b, code == OP_FLOOR_DIV);
  case OP_FLOOR_MOD:
    return (uint64_t)a - divide(a, b, true) * (uint64_t)b;
  case OP_MAXIMUM:
    return (uint64_t)(a > b ? a : b);
  default:
    return (uint64_t)(a < b ? a : b);
  }
}

kern_status fold_integers(planner *p, const node *n) {
  const bool divides = n->code == OP_DIV || n->code == OP_FLOOR_DIV || n->code == OP_FLOOR_MOD;
  void *y = NULL;
  TRY(make_constant(p->scratch, n->output, (void *)&y));
  for (size_t i = 0; i < element_count(n->output); i++) {
    const int64_t a = input_under(n->inputs[0], &n->output->shape, i),
                  b = input_under(n->inputs[1], &n->output->shape, i);
    if (divides && b == 0) return REFUSE("it divides by 0");
    set_integer(n->output, y, i, combine(n->code, a, b));
    const float value = (float)exact_integer_at(n->output, i);
    if (value < n->min || value > n->max)
      set_integer(n->output, y, i, (uint64_t)(int64_t)(value < n->min ? n->min : n->max));
  }
  return KERN_OK;
}
