/* Reductions over axes, and running sums. */
#include "model/formats/onnx/operator.h"

#include "model/operators/reduce/cumulative_sum.h"

#include <float.h>

static uint32_t axes_of(formula *f, const node *n) {
  const tensor *axes = optional_input(n, 1);
  const size_t rank = n->inputs[0]->shape.rank;
  if (axes && !has_no_elements(axes)) return bits_of_axes(f, axes, rank);
  return integer_attribute(n, "noop_with_empty_axes", 0) ? 0 : axes_from(0, rank);
}

static extents shape_after(const node *n, uint32_t axes) {
  extents shape = n->inputs[0]->shape;
  for (size_t i = shape.rank; i-- > 0;) {
    if (!(axes >> i & 1)) continue;
    set_size(&shape, i, fixed(1));
    if (!integer_attribute(n, "keepdims", 1)) shape = without_axis(shape, i);
  }
  return shape;
}

static tensor *reduction_of(formula *f, const node *n, kern_function function, tensor *x) {
  const uint32_t axes = axes_of(f, n);
  return reshaped(f, reduced(f, function, x, axes), shape_after(n, axes));
}

/* Sums of integers go by way of doubles where only a curve of them has to fit the type. */
static tensor *as_reals(formula *f, tensor *x) { return is_integer(x) ? cast_to(f, KERN_TYPE_F64, x) : x; }

static tensor *curve_of_sums(formula *f, const node *n, kern_function curve, tensor *reals) {
  return cast_to(f, n->inputs[0]->type, unary_of(f, curve, reduction_of(f, n, KERN_FUNCTION_ADD, reals)));
}

static tensor *expand_plain(formula *f, node *n) {
  return reduction_of(f, n, options_of(n)->row->function, n->inputs[0]);
}

/* Over nothing, the result is the far end of the input's own type. */
static tensor *expand_extreme(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const bool is_maximum = options_of(n)->row->function == KERN_FUNCTION_MAXIMUM;
  if (!has_no_elements(x) || is_integer(x) || x->type == KERN_TYPE_BOOL) {
    tensor *wide = is_narrow(x) ? cast_to(f, KERN_TYPE_I32, x) : x;
    return cast_to(f, x->type, reduction_of(f, n, options_of(n)->row->function, wide));
  }
  const double end = is_narrow(x) ? (is_maximum ? lowest_of : highest_of)(x->type)
                     : is_maximum ? -HUGE_VAL
                                  : HUGE_VAL;
  return filled(f, number_like(f, x, end), shape_after(n, axes_of(f, n)));
}

/* Their sum may not fit 64 bits, so the quotients and the remainders are added up apart. It rounds toward 0.
 */
static tensor *mean_of_integers(formula *f, const node *n, sym_int count) {
  tensor *x = cast_to(f, KERN_TYPE_I64, n->inputs[0]), *divisor = sym_integer_of(f, count),
         *zero = number_like(f, x, 0);
  tensor *wholes =
      reduction_of(f, n, KERN_FUNCTION_ADD, binary_of(f, KERN_FUNCTION_FLOOR_DIVIDE, x, divisor));
  tensor *rests = reduction_of(f, n, KERN_FUNCTION_ADD, binary_of(f, KERN_FUNCTION_FLOOR_MODULO, x, divisor));
  tensor *floor = plus(f, wholes, over(f, rests, divisor));
  tensor *has_rest =
      binary_of(f, KERN_FUNCTION_GREATER, binary_of(f, KERN_FUNCTION_REMAINDER, rests, divisor), zero);
  tensor *goes_up = both_of(f, has_rest, binary_of(f, KERN_FUNCTION_LESS, floor, zero));
  return cast_to(f, n->inputs[0]->type, plus(f, floor, cast_to(f, KERN_TYPE_I64, goes_up)));
}

static tensor *expand_mean(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const extents shape = shape_after(n, axes_of(f, n));
  if (has_no_elements(x)) return filled(f, number_like(f, x, is_integer(x) ? 0 : NAN), shape);
  return is_integer(x) ? mean_of_integers(f, n, sym_divide(total_size(&x->shape), total_size(&shape)))
                       : reduction_of(f, n, MEAN_FUNCTION, x);
}

static tensor *expand_l1(formula *f, node *n) {
  return reduction_of(f, n, KERN_FUNCTION_ADD, unary_of(f, KERN_FUNCTION_ABSOLUTE, n->inputs[0]));
}

static tensor *expand_sum_of_squares(formula *f, node *n) {
  return reduction_of(f, n, KERN_FUNCTION_ADD, times(f, n->inputs[0], n->inputs[0]));
}

static tensor *expand_l2(formula *f, node *n) {
  tensor *x = as_reals(f, n->inputs[0]);
  return curve_of_sums(f, n, KERN_FUNCTION_SQUARE_ROOT, times(f, x, x));
}

static tensor *expand_log_sum(formula *f, node *n) {
  return curve_of_sums(f, n, KERN_FUNCTION_LOGARITHM, as_reals(f, n->inputs[0]));
}

/* The maximum is taken out first, so that nothing overflows. An infinite one would turn the difference into
 * NaN. */
static tensor *expand_log_sum_exp(formula *f, node *n) {
  const uint32_t axes = axes_of(f, n);
  const double largest = n->inputs[0]->type == KERN_TYPE_F64 ? DBL_MAX : FLT_MAX;
  tensor *x = n->inputs[0], *top = reduced(f, KERN_FUNCTION_MAXIMUM, x, axes);
  top = with_number(f, KERN_FUNCTION_MAXIMUM, top, -largest);
  top = with_number(f, KERN_FUNCTION_MINIMUM, top, largest);
  tensor *sums =
      reduced(f, KERN_FUNCTION_ADD, unary_of(f, KERN_FUNCTION_EXPONENTIAL, minus(f, x, top)), axes);
  return reshaped(f, plus(f, unary_of(f, KERN_FUNCTION_LOGARITHM, sums), top), shape_after(n, axes));
}

static tensor *expand_place_of_extreme(formula *f, node *n) {
  tensor *x = n->inputs[0]->type == KERN_TYPE_S16 ? cast_to(f, KERN_TYPE_I32, n->inputs[0]) : n->inputs[0];
  const size_t axis = axis_among(f, integer_attribute(n, "axis", 0), x->shape.rank);
  const bool takes_last = integer_attribute(n, "select_last_index", 0);
  tensor *y = arg_extreme(f, options_of(n)->row->function, takes_last ? reversed(f, x, axis) : x, axis);
  if (takes_last) y = minus(f, sym_integer_of(f, sym_offset(size_at(&x->shape, axis), -1)), y);
  return reshaped(f, y, shape_after(n, 1u << axis));
}

static tensor *expand_running_sum(formula *f, node *n) {
  const cumulative_sum_options options = {integer_attribute(n, "exclusive", 0),
                                          integer_attribute(n, "reverse", 0)};
  return apply(f, WITH_OPTIONS(cumulative_sum, &options), n->inputs[0], n->inputs, 2);
}

#define WIDE (REAL_TYPES | INTEGER_TYPES)
#define REDUCE(name, expand, types, function)                                                                \
  { name, 1, 2, "0", "axes:I>1 keepdims:i noop_with_empty_axes:i", expand, TAKES(types, INPUT(1)), function }
#define PLACE(name, function)                                                                                \
  {                                                                                                          \
    name, 1, 1, "l", "axis:i keepdims:i select_last_index:i", expand_place_of_extreme, TAKES(NUMBERS, 0),    \
        function                                                                                             \
  }

const operator_row reduction_rows[] = {
    REDUCE("ReduceSum", expand_plain, WIDE, KERN_FUNCTION_ADD),
    REDUCE("ReduceProd", expand_plain, WIDE, KERN_FUNCTION_MULTIPLY),
    REDUCE("ReduceMin", expand_extreme, ANY_TYPE, KERN_FUNCTION_MINIMUM),
    REDUCE("ReduceMax", expand_extreme, ANY_TYPE, KERN_FUNCTION_MAXIMUM),
    REDUCE("ReduceMean", expand_mean, WIDE, 0),
    REDUCE("ReduceL1", expand_l1, WIDE, 0),
    REDUCE("ReduceL2", expand_l2, WIDE, 0),
    REDUCE("ReduceSumSquare", expand_sum_of_squares, WIDE, 0),
    REDUCE("ReduceLogSum", expand_log_sum, WIDE, 0),
    REDUCE("ReduceLogSumExp", expand_log_sum_exp, REAL_TYPES, 0),
    PLACE("ArgMin", KERN_FUNCTION_MINIMUM),
    PLACE("ArgMax", KERN_FUNCTION_MAXIMUM),
    {"CumSum", 2, 2, "0", "exclusive:i reverse:i", expand_running_sum, TAKES(WIDE, INPUT(1))},
    {0},
};
