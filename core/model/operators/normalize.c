/* 8-bit values go through floats. */
#include "model/operators/normalize.h"

#include "model/operators/formula.h"
#include "model/operators/map_step.h"
#include "model/operators/softmax.h"

static kern_status infer(node *n) {
  return n->inputs[0]->shape.rank ? infer_same_shape(n) : REFUSE("its input must have an axis");
}

/* The largest of a row's softmax is 1 over the sum of exponentials. Any other could underflow. */
static kern_status lower_log_softmax(planner *p, const node *n) {
  formula steps = formula_of_steps(p, n), *f = &steps;
  tensor *x = dequantized(f, n->inputs[0]),
         *shares = APPLY(f, ((operation){&softmax_kind, 0, &(float){1}}), x, x);
  tensor *largest = reduced_along(f, KERN_FUNCTION_MAXIMUM, shares, -1);
  x = minus(f, x, reduced_along(f, KERN_FUNCTION_MAXIMUM, x, -1));
  p->needs_same_bits = is_quantized(output_of(n));
  tensor *shift = unary_of(f, KERN_FUNCTION_LOGARITHM, largest);
  p->needs_same_bits = false;
  return finish(f, plus(f, x, shift), output_of(n));
}

static kern_status lower_unit_length(planner *p, const node *n) {
  const float_range at_least = {*(const float *)n->options, INFINITY};
  formula steps = formula_of_steps(p, n), *f = &steps;
  tensor *x = dequantized(f, n->inputs[0]), *squares = times(f, x, x);
  p->needs_same_bits = is_quantized(output_of(n));
  tensor *sums = reduced_along(f, KERN_FUNCTION_ADD, squares, -1);
  p->needs_same_bits = false;
  tensor *lengths = clamped(f, unary_of(f, KERN_FUNCTION_SQUARE_ROOT, sums), at_least);
  return finish(f, over(f, x, lengths), output_of(n));
}

const node_kind log_softmax_kind = {
    .types = F32_TYPE | Q8_TYPES, .flags = NEEDS_SCALES, .infer = infer, .lower = lower_log_softmax};
const node_kind unit_length_kind = {.options_size = sizeof(float),
                                    .types = F32_TYPE | Q8_TYPES,
                                    .flags = NEEDS_SCALES,
                                    .infer = infer,
                                    .lower = lower_unit_length};
