/* Operators that scale or shift values by what they and their neighbours come to. */
#include "model/formats/onnx/operators/sliding.h"
#include "model/operators/reduce/normalize.h"
#include "model/operators/reduce/softmax.h"

static float epsilon_of(const node *n) { return float_attribute(n, "epsilon", 1e-5f); }

static tensor *inverse_root(formula *f, tensor *variance, float epsilon) {
  return unary_of(f, KERN_FUNCTION_INVERSE_SQUARE_ROOT, plus(f, variance, number_of(f, epsilon)));
}

standardization standardized(formula *f, tensor *x, uint32_t axes, float epsilon, bool is_rms) {
  tensor *mean = is_rms ? NULL : reduced(f, MEAN_FUNCTION, x, axes), *centred = mean ? minus(f, x, mean) : x;
  tensor *factor = inverse_root(f, reduced(f, MEAN_FUNCTION, times(f, centred, centred), axes), epsilon);
  return (standardization){times(f, centred, factor), mean, factor};
}

static standardization standardize(formula *f, const node *n, tensor *x, uint32_t axes) {
  return standardized(f, x, axes, epsilon_of(n), false);
}

/* The second and third inputs have a value for each index of x's second axis. */
static tensor *channel_list(formula *f, const node *n, size_t input, const tensor *x) {
  const size_t rank = x->shape.rank, channels = rank > 1 ? (size_t)pinned(size_at(&x->shape, 1)) : 1;
  NEED(f, sym_is(total_size(&n->inputs[input]->shape), (int64_t)channels),
       "its scale and its bias must each have %zu values", channels);
  return along_axis(f, n->inputs[input], 1, rank);
}

static tensor *scaled_by_channel(formula *f, const node *n, tensor *x) {
  tensor *y = times(f, x, channel_list(f, n, 1, x));
  return plus(f, y, channel_list(f, n, 2, x));
}

/* Over all axes after the second. Short rows have a kernel of their own. Elsewhere the statistics and the
 * lists come to one factor and one shift, which saves two passes over the tensor. */
static tensor *standardized_by_channel(formula *f, const node *n, tensor *x) {
  const uint32_t axes = axes_from(2, x->shape.rank);
  if (x->shape.rank == 3 && !sym_is_above(last_size(x), KERN_MAX_STANDARDIZED_ROW))
    return scaled_by_channel(f, n, standardize(f, n, x, axes).y);
  tensor *mean = reduced(f, MEAN_FUNCTION, x, axes);
  tensor *factor = inverse_root(
      f, reduced(f, MEAN_FUNCTION, binary_of(f, KERN_FUNCTION_SQUARED_DIFFERENCE, x, mean), axes),
      epsilon_of(n));
  factor = times(f, factor, channel_list(f, n, 1, x));
  tensor *shift = times(f, mean, factor);
  shift = minus(f, channel_list(f, n, 2, x), shift);
  return plus(f, times(f, x, factor), shift);
}

/* The four lists come to one factor and one shift. */
static void prepare_batch(formula *f, node *n) {
  enum { SCALE = 1, BIAS, MEAN, VARIANCE };
  tensor *factor = times(f, n->inputs[SCALE], inverse_root(f, n->inputs[VARIANCE], epsilon_of(n)));
  give_inputs(
      f, n, (tensor *[]){n->inputs[0], factor, minus(f, n->inputs[BIAS], times(f, n->inputs[MEAN], factor))},
      3);
}

static tensor *expand_batch(formula *f, node *n) { return scaled_by_channel(f, n, n->inputs[0]); }

static tensor *expand_instance(formula *f, node *n) {
  tensor *x = n->inputs[0];
  NEED(f, x->shape.rank > 2, "its input must have at least 3 axes");
  return standardized_by_channel(f, n, x);
}

/* Before opset 21 the scale and the bias go by group. */
static tensor *expand_group(formula *f, node *n) {
  extents *shape = &n->inputs[0]->shape;
  const size_t groups = to_dimension(integer_attribute(n, "num_groups", 0));
  NEED(f, shape->rank > 1 && groups > 0 && pin_size(shape, 1) % groups == 0,
       "its num_groups does not divide its channels");
  const sym_int count = fixed((int64_t)groups);
  tensor *y =
      reshaped(f, n->inputs[0],
               SYM_SHAPE(size_at(shape, 0), count, sym_divide(size_between(shape, 1, shape->rank), count)));
  if (options_of(n)->opset < 21) return reshaped(f, standardized_by_channel(f, n, y), *shape);
  return scaled_by_channel(f, n, reshaped(f, standardize(f, n, y, axes_from(2, 3)).y, *shape));
}

static uint32_t trailing_axes(formula *f, const node *n) {
  const size_t rank = n->inputs[0]->shape.rank;
  return axes_from(axis_among(f, integer_attribute(n, "axis", -1), rank), rank);
}

static tensor *expand_layer(formula *f, node *n) {
  const standardization s = standardize(f, n, n->inputs[0], trailing_axes(f, n));
  if (n->output_count > 1) n->outputs[1] = cast_to(f, KERN_TYPE_F32, s.mean);
  if (n->output_count > 2) n->outputs[2] = cast_to(f, KERN_TYPE_F32, s.inverse_deviation);
  tensor *y = times(f, s.y, n->inputs[1]);
  return optional_input(n, 2) ? plus(f, y, n->inputs[2]) : y;
}

static tensor *expand_root_mean_square(formula *f, node *n) {
  const standardization s = standardized(f, n->inputs[0], trailing_axes(f, n), epsilon_of(n), true);
  if (n->output_count > 1) n->outputs[1] = cast_to(f, KERN_TYPE_F32, s.inverse_deviation);
  return times(f, s.y, n->inputs[1]);
}

static tensor *expand_mean_variance(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const uint32_t axes = bits_of_axes(
      f, optional_input(n, 1) ? n->inputs[1] : list_of(f, (size_t[]){0, 2, 3}, 3), x->shape.rank);
  tensor *centred = minus(f, x, reduced(f, MEAN_FUNCTION, x, axes));
  tensor *deviation =
      unary_of(f, KERN_FUNCTION_SQUARE_ROOT, reduced(f, MEAN_FUNCTION, times(f, centred, centred), axes));
  return over(f, centred, plus(f, deviation, number_of(f, 1e-9f)));
}

/* Zeros stay zeros. */
static tensor *expand_unit_length(formula *f, node *n) {
  tensor *x = n->inputs[0], *zero = number_of(f, 0);
  const bool is_sum = choice_of(n, "p");
  const uint32_t axis = 1u << axis_among(f, integer_attribute(n, "axis", -1), x->shape.rank);
  tensor *length =
      reduced(f, KERN_FUNCTION_ADD, is_sum ? unary_of(f, KERN_FUNCTION_ABSOLUTE, x) : times(f, x, x), axis);
  if (!is_sum) length = unary_of(f, KERN_FUNCTION_SQUARE_ROOT, length);
  return over(f, x,
              chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, length, zero), number_of(f, INFINITY), length));
}

static tensor *expand_local_response(formula *f, node *n) {
  tensor *x = n->inputs[0];
  const int64_t size = integer_attribute(n, "size", 0);
  NEED(f, x->shape.rank > 1 && size >= 1 && size <= KERN_MAX_KERNEL_SIDE,
       "its size is %lld, or it has no channels", (long long)size);
  const window_axis channels = {size, 1, 1, (size - 1) / 2, size / 2, .outputs = size_at(&x->shape, 1)};
  tensor *sums = folded_windows(f, KERN_FUNCTION_ADD, times(f, x, x), 1, &channels);
  tensor *base = plus(f, multiplied(f, sums, float_attribute(n, "alpha", 1e-4f) / (float)size),
                      number_of(f, float_attribute(n, "bias", 1)));
  return times(f, x,
               binary_of(f, KERN_FUNCTION_POWER, base, number_of(f, -float_attribute(n, "beta", 0.75f))));
}

/* Before opset 13, all axes from the given one on count as one. */
static tensor *along_rows(formula *f, const node *n, tensor *(*function)(formula *, tensor *)) {
  tensor *x = n->inputs[0];
  const bool flattens = options_of(n)->opset < 13;
  const size_t axis = axis_among(f, integer_attribute(n, "axis", flattens ? 1 : -1), x->shape.rank),
               last = x->shape.rank - 1;
  if (has_no_elements(x)) return x;
  if (flattens && axis != last) return reshaped(f, function(f, as_matrix(f, x, axis)), x->shape);
  return with_axes_swapped(f, function(f, with_axes_swapped(f, x, axis, last)), axis, last);
}

/* Doubles have no kernel. */
static tensor *softmax_by_formula(formula *f, tensor *x, bool gives_logarithms) {
  x = minus(f, x, reduced_along(f, KERN_FUNCTION_MAXIMUM, x, -1));
  tensor *powers = unary_of(f, KERN_FUNCTION_EXPONENTIAL, x),
         *sums = reduced_along(f, KERN_FUNCTION_ADD, powers, -1);
  return gives_logarithms ? minus(f, x, unary_of(f, KERN_FUNCTION_LOGARITHM, sums)) : over(f, powers, sums);
}

static tensor *softmax_of(formula *f, tensor *x) {
  return x->type == KERN_TYPE_F64 ? softmax_by_formula(f, x, false)
                                  : APPLY(f, WITH_OPTIONS(softmax, &(float){1}), x, x);
}

static tensor *log_softmax_of(formula *f, tensor *x) {
  return x->type == KERN_TYPE_F64 ? softmax_by_formula(f, x, true) : APPLY(f, PLAIN(log_softmax), x, x);
}

static tensor *hardmax_of(formula *f, tensor *x) {
  tensor *place = arg_extreme(f, KERN_FUNCTION_MAXIMUM, x, x->shape.rank - 1);
  return cast_to(f, x->type, binary_of(f, KERN_FUNCTION_EQUAL, place, counting(f, last_size(x))));
}

static tensor *expand_softmax(formula *f, node *n) { return along_rows(f, n, softmax_of); }
static tensor *expand_log_softmax(formula *f, node *n) { return along_rows(f, n, log_softmax_of); }
static tensor *expand_hardmax(formula *f, node *n) { return along_rows(f, n, hardmax_of); }

#define FLOATS TAKES(REAL_TYPES, 0)

const operator_row normalization_rows[] = {
    /* The momentum matters only in training. */
    {"BatchNormalization", 5, 5, "0", "epsilon:f momentum:f spatial=1 training_mode=0", expand_batch,
     TAKES(REAL_TYPES, 0, .prepare = prepare_batch)},
    {"InstanceNormalization", 3, 3, "0", "epsilon:f", expand_instance, FLOATS},
    {"GroupNormalization", 3, 3, "0", "epsilon:f num_groups:i stash_type=1", expand_group, FLOATS},
    {"LayerNormalization", 2, 3, "0ff", "axis:i epsilon:f stash_type=1", expand_layer, FLOATS},
    {"RMSNormalization", 2, 2, "0", "axis:i epsilon:f stash_type=1", expand_root_mean_square, FLOATS},
    /* ONNX Runtime's own, though it stands in ONNX's domain. */
    {"SimplifiedLayerNormalization", 2, 2, "1f", "axis:i epsilon:f stash_type=1", expand_root_mean_square,
     FLOATS},
    {"MeanVarianceNormalization", 1, 2, "0", "axes:I>1", expand_mean_variance, TAKES(REAL_TYPES, INPUT(1))},
    {"LpNormalization", 1, 1, "0", "axis:i p=2|1", expand_unit_length, FLOATS},
    {"LRN", 1, 1, "0", "alpha:f beta:f bias:f size:i", expand_local_response, FLOATS},
    {"Softmax", 1, 1, "0", "axis:i", expand_softmax, FLOATS},
    {"LogSoftmax", 1, 1, "0", "axis:i", expand_log_softmax, FLOATS},
    {"Hardmax", 1, 1, "0", "axis:i", expand_hardmax, FLOATS},
    {0},
};
