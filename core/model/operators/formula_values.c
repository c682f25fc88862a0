/* The words of a formula that need no shapes. */
#include "model/operators/formula.h"

#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/convert.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/operators/elementwise/select.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/layers/fully_connected.h"
#include "model/operators/movement/concat.h"
#include "model/operators/movement/gather.h"
#include "model/operators/movement/range.h"
#include "model/operators/movement/views.h"
#include "model/operators/reduce/reduce.h"
#include "scalar/functions.h"
#include "scalar/scalar.h"

tensor *unary_of(formula *f, kern_function function, tensor *x) {
  return APPLY(f, ((operation){&unary_kind, function, NULL}), x, x);
}

tensor *as_precise_as(formula *f, tensor *number, const tensor *other) {
  const bool is_number = number->data && number->type == KERN_TYPE_F32 && number->shape.rank == 0;
  return is_number && other->type == KERN_TYPE_F64 ? cast_to(f, KERN_TYPE_F64, number) : number;
}

tensor *binary_of(formula *f, kern_function function, tensor *a, tensor *b) {
  a = as_precise_as(f, a, b), b = as_precise_as(f, b, a);
  return APPLY(f, ((operation){binary_kind_for(function), function, &NO_CLAMP}),
               is_comparison(function) ? OF_TYPE(KERN_TYPE_BOOL) : a, a, b);
}

tensor *chosen(formula *f, tensor *condition, tensor *if_true, tensor *if_false) {
  if_true = as_precise_as(f, if_true, if_false), if_false = as_precise_as(f, if_false, if_true);
  return APPLY(f, PLAIN(select), if_true, condition, if_true, if_false);
}

tensor *with_scale(formula *f, tensor *x, quantization q) {
  return APPLY(f, PLAIN(identity), (&(tensor){.type = x->type, .q = q}), x);
}

/* Layers share their packed weights by the addresses of those and of the scales, so both must last. */
tensor *with_scales(formula *f, tensor *weights, const tensor *scales, size_t axis) {
  const size_t count = element_count(scales);
  int32_t *zero_points = NULL;
  MUST(f, ARENA_NEW(f->graph->memory, zero_points, count));
  for (size_t i = 0; i < count; i++) zero_points[i] = weights->q.zero_point;
  NEED(f, count == 1 || count == weights->shape.dims[axis], "its weights are %s, but have %zu scales",
       describe_shape(&weights->shape).text, count);
  tensor *scaled = new_temporary(f, weights, weights->shape);
  scaled->data = weights->data;
  scaled->is_permanent = weights->is_permanent && scales->is_permanent;
  scaled->scales = (scale_list){count, axis, scales->data, zero_points};
  scaled->q.scale = scaled->scales.values[0];
  return scaled;
}

tensor *with_zero_points(formula *f, tensor *weights, const tensor *scales, const tensor *zero_points,
                         size_t axis) {
  if (zero_points == NULL) return with_scales(f, weights, scales, axis);
  const size_t count = element_count(zero_points);
  NEED(f, count == 1 || (count > 1 && (element_count(scales) == 1 || count == element_count(scales))),
       "its zero points do not fit its scales");
  if (count > element_count(scales)) {
    const float scale = *(const float *)scales->data;
    float *each = NULL;
    scales = new_table(f, KERN_TYPE_F32, SHAPE(count), (void *)&each);
    for (size_t i = 0; i < count; i++) each[i] = scale;
  }
  weights = with_scales(f, weights, scales, axis);
  for (size_t i = 0; i < weights->scales.count; i++)
    ((int32_t *)weights->scales.zero_points)[i] =
        byte_at(zero_points->data, count > 1 ? i : 0, zero_points->type);
  weights->q.zero_point = weights->scales.zero_points[0];
  return weights;
}

tensor *clamped(formula *f, tensor *x, float_range clamp) {
  if (is_unbounded(clamp)) return x;
  if (x->type != KERN_TYPE_F64)
    return APPLY(f, WITH_OPTIONS(rectifier, (&(rectifier_options){clamp, 1})), x, x);
  x = binary_of(f, KERN_FUNCTION_MAXIMUM, x, number_of(f, clamp.min));
  return binary_of(f, KERN_FUNCTION_MINIMUM, x, number_of(f, clamp.max));
}

tensor *nearest_short(formula *f, tensor *x) {
  return unary_of(f, KERN_FUNCTION_ROUND, clamped(f, x, (float_range){INT16_MIN, INT16_MAX}));
}

tensor *cast_to(formula *f, kern_type type, tensor *x) {
  return x->type == type ? x : APPLY(f, PLAIN(cast), OF_TYPE(type), x);
}

tensor *dequantized(formula *f, tensor *x) {
  return is_quantized(x) ? APPLY(f, PLAIN(convert), OF_TYPE(KERN_TYPE_F32), x) : x;
}

tensor *reduced_along(formula *f, kern_function function, tensor *x, int32_t axis) {
  const reduce_options options = {.keeps_axes = true};
  return APPLY(f, ((operation){&reduce_kind, function, &options}), x, x, integer_of(f, axis));
}

tensor *fully_connected_of(formula *f, tensor *x, tensor *weights, tensor *bias, tensor *residual) {
  const fully_connected_options options = {.epilogue.clamp = NO_CLAMP};
  tensor *inputs[LAYER_INPUTS] = {x, weights, bias, residual};
  return apply(f, WITH_OPTIONS(fully_connected, &options), OF_TYPE(KERN_TYPE_F32), inputs, LAYER_INPUTS);
}

tensor *concatenated(formula *f, tensor *const *parts, size_t count, size_t axis) {
  return count == 1 ? parts[0]
                    : apply(f, WITH_OPTIONS(concat, &(concat_options){.axis = (int32_t)axis}), parts[0],
                            parts, count);
}

tensor *gathered(formula *f, tensor *x, size_t axis, tensor *indices) {
  const gather_options options = {(int32_t)axis, .counts_from_end = true};
  return APPLY(f, WITH_OPTIONS(gather, &options), x, x, indices);
}

tensor *counting(formula *f, sym_int count) {
  tensor *end = sym_integer_of(f, count);
  return APPLY(f, PLAIN(range), end, sym_integer_of(f, fixed(0)), end, sym_integer_of(f, fixed(1)));
}

tensor *arg_extreme(formula *f, kern_function function, tensor *x, size_t axis) {
  const reduce_options options = {.keeps_axes = true};
  return APPLY(f, ((operation){&arg_reduce_kind, function, &options}), OF_TYPE(KERN_TYPE_I64), x,
               integer_of(f, (int32_t)axis));
}

tensor *multiplied(formula *f, tensor *x, float factor) {
  return factor == 1 ? x : times(f, x, number_of(f, factor));
}
