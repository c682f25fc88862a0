/* Functions of one value: activations and changes of type. On 8-bit values each is a table. */
#include "model/layers/elementwise.h"
#include "model/layers/layers.h"
#include "model/tflite_names.h"
#include "operators/scales.h"
#include "scalar/scalar.h"

#include <math.h>

float bound_in(const tensor *t, float bound) {
  if (!is_quantized(t)) return bound;
  const float lowest = (float)lowest_of((kern_type)t->type),
              steps = isinf(bound) ? bound : roundf(bound / (float)t->q.scale);
  return fmaxf(lowest, fminf(steps + (float)t->q.zero_point, lowest + UINT8_MAX));
}

kern_status infer_same_shape(node *n) { return set_shape(n->output, n->inputs[0]->shape); }

kern_status infer_conversion(node *n) {
  const tensor *x = n->inputs[0], *y = n->output;
  /* Weights of float16 are floats by now, and their DEQUANTIZE changes nothing. */
  const bool is_sound =
      n->code == OP_QUANTIZE ? is_quantized(y) : y->type == TYPE_F32 && (is_quantized(x) || x->data);
  return is_sound ? infer_same_shape(n)
                  : REFUSE("it cannot turn %s into %s", type_text(x->type), type_text(y->type));
}

kern_status add_lookup(planner *p, const uint8_t entries[TABLE_BYTES], tensor *x, tensor *y) {
  tensor *table = NULL;
  uint8_t *contents = NULL;
  TRY(new_tensor(p->scratch, y, (extents){1, {TABLE_BYTES}}, &table));
  TRY(make_constant(p->scratch, table, (void *)&contents));
  __builtin_memcpy(contents, entries, TABLE_BYTES);
  return add_elementwise(p, unclamped(KERN_OPERATOR_LOOKUP), one_row(y), x, table, y);
}

/* Two straight lines that meet at 0, and then a clamp. Slopes are in steps, and round as in LiteRT's
 * reference. */
static kern_status add_lines(planner *p, double below, double above, float min, float max, tensor *x,
                             tensor *y) {
  uint8_t table[TABLE_BYTES];
  const int32_t lowest = lowest_of((kern_type)x->type);
  const double slopes[2] = {above, below};
  kern_scale scales[2];
  for (size_t i = 0; i < 2; i++) /* a steeper slope saturates too */
    scales[i] = to_fixed_point(fmin(fabs(slopes[i]), 1024), KERN_REQUANTIZE_TFLITE);
  const int64_t low = (int64_t)bound_in(y, min), high = (int64_t)bound_in(y, max);
  for (int32_t q = lowest; q <= lowest + UINT8_MAX; q++) {
    const int32_t steps = q - x->q.zero_point;
    const int64_t value =
        rescale(slopes[steps < 0] < 0 ? -steps : steps, &scales[steps < 0], KERN_ROUNDING_TWICE);
    table[(uint8_t)q] = (uint8_t)clamp_integer(value + y->q.zero_point, low, high);
  }
  return add_lookup(p, table, x, y);
}

kern_status lower_lookup(planner *p, const node *n) {
  const uint8_t *table = n->inputs[1]->data;
  size_t same = 0;
  while (same < TABLE_BYTES && table[same] == same) same++;
  return same == TABLE_BYTES ? lower_as_alias(p, n) : add_lookup(p, table, n->inputs[0], n->output);
}

float_range relu_bounds(const node *n) {
  return (float_range){n->code == OP_RELU_N1_TO_1 ? -1 : 0, n->code == OP_RELU    ? INFINITY
                                                            : n->code == OP_RELU6 ? 6
                                                                                  : 1};
}

kern_status lower_relu(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  const float min = relu_bounds(n).min, max = relu_bounds(n).max;
  if (!is_quantized(x))
    return add_binary_with_number(p, (elementwise_desc){.op = KERN_OPERATOR_MULTIPLY, .min = min, .max = max},
                                  x, 1, y);
  const double slope = x->q.scale / y->q.scale;
  return add_lines(p, slope, slope, min, max, x, y);
}

kern_status lower_leaky_relu(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  if (!is_quantized(x)) return add_binary_with_number(p, unclamped(KERN_OPERATOR_PRELU), x, n->factor, y);
  return add_lines(p, x->q.scale * n->factor / y->q.scale, x->q.scale / y->q.scale, -INFINITY, INFINITY, x,
                   y);
}

static double logistic(double x) { return 1 / (1 + exp(-x)); }

kern_status lower_curve(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  const kern_operator op = n->code == OP_HARD_SWISH ? KERN_OPERATOR_HARD_SWISH
                           : n->code == OP_LOGISTIC ? KERN_OPERATOR_LOGISTIC
                                                    : KERN_OPERATOR_TANH;
  if (!is_quantized(x)) return add_elementwise(p, unclamped(op), one_row(y), x, NULL, y);
  uint8_t table[TABLE_BYTES];
  fill_table(&(table_desc){n->code == OP_HARD_SWISH ? hard_swish
                           : n->code == OP_LOGISTIC ? logistic
                                                    : tanh,
                           (kern_type)x->type, (kern_type)y->type, x->q, y->q},
             table);
  return add_lookup(p, table, x, y);
}

kern_status lower_swish(planner *p, const node *n) {
  return add_elementwise(p, unclamped(KERN_OPERATOR_SWISH), one_row(n->output), n->inputs[0], NULL,
                         n->output);
}

kern_status add_conversion(planner *p, tensor *x, tensor *y) {
  if (!is_quantized(x) || !is_quantized(y))
    return add_elementwise(p, unclamped(is_quantized(x) ? KERN_OPERATOR_DEQUANTIZE : KERN_OPERATOR_QUANTIZE),
                           one_row(y), x, NULL, y);
  return add_lines(p, x->q.scale / y->q.scale, x->q.scale / y->q.scale, -INFINITY, INFINITY, x, y);
}

kern_status dequantize_constant(planner *p, const tensor *from, tensor *to) {
  float *values = NULL;
  TRY(make_constant(p->scratch, to, (void *)&values));
  const size_t count = element_count(from),
               run = from->scale_count > 1 ? (size_t)stride_of(&from->shape, from->scale_axis) : count;
  for (size_t i = 0, channel = 0; i < count; channel = (channel + 1) % from->scale_count)
    for (const size_t end = i + run; i < end; i++)
      values[i] = (float)(byte_at(from->data, i, (kern_type)from->type) - from->zero_points[channel]) *
                  from->scales[channel];
  return KERN_OK;
}

kern_status lower_conversion(planner *p, const node *n) {
  tensor *x = n->inputs[0], *y = n->output;
  if (n->code == OP_QUANTIZE || !p->is_folding) return add_conversion(p, x, y);
  return is_quantized(x) ? dequantize_constant(p, x, y) : lower_as_alias(p, n);
}
