/* UNARY, BINARY and the reductions, for every function and type. Floats are held as doubles, and the rest as
 * int64_t. */
#include "base/halves.h"
#include "scalar/functions.h"
#include "scalar/scalar.h"

#include <math.h>

static int64_t load_integer(const void *data, kern_type type, size_t index) {
  if (type == KERN_TYPE_I64) return ((const int64_t *)data)[index];
  if (type == KERN_TYPE_I32) return ((const int32_t *)data)[index];
  return type == KERN_TYPE_BOOL ? ((const uint8_t *)data)[index] != 0 : byte_at(data, index, type);
}

static bool is_real(kern_type type) { return KERN_TYPE_BIT(type) & (F32_TYPE | F64_TYPE | F16_TYPE); }

static double load_real(const void *data, kern_type type, size_t index) {
  if (type == KERN_TYPE_F16) return float_of_half(((const uint16_t *)data)[index]);
  return type == KERN_TYPE_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static void store_integer(void *data, kern_type type, size_t index, int64_t value) {
  if (type == KERN_TYPE_F32)
    ((float *)data)[index] = (float)value;
  else if (type == KERN_TYPE_F64)
    ((double *)data)[index] = (double)value;
  else if (type == KERN_TYPE_I64)
    ((int64_t *)data)[index] = value;
  else if (type == KERN_TYPE_I32)
    ((uint32_t *)data)[index] = (uint32_t)value;
  else
    ((uint8_t *)data)[index] = type == KERN_TYPE_BOOL ? value != 0 : (uint8_t)value;
}

static int64_t truncated(double value, kern_type type) {
  const int64_t most = type == KERN_TYPE_I64 ? INT64_MAX : INT32_MAX;
  return isnan(value) ? 0 : value >= (double)most ? most : value < -(double)most ? -most - 1 : (int64_t)value;
}

static void store_real(void *data, kern_type type, size_t index, double value) {
  if (type == KERN_TYPE_F32)
    ((float *)data)[index] = (float)value;
  else if (type == KERN_TYPE_F64)
    ((double *)data)[index] = value;
  else if (type == KERN_TYPE_F16)
    ((uint16_t *)data)[index] = half_of_float((float)value);
  else
    store_integer(data, type, index, type == KERN_TYPE_BOOL ? value != 0 : truncated(value, type));
}

static void map_one(const kern_map_args *args, size_t a, size_t b, size_t output) {
  const kern_extended_shape *s = args->call.shape;
  const kern_type type = s->base.type;
  const bool is_binary = s->base.op == KERN_OPERATOR_BINARY,
             clamps = is_binary && s->output_type != KERN_TYPE_BOOL;
  if (s->function == KERN_FUNCTION_QUANTIZE) {
    const float steps = ((const float *)args->a)[a] / (float)s->scale;
    ((uint8_t *)args->output)[output] = output_byte(isnan(steps) ? 0 : round_to_even(steps), &s->base);
    return;
  }
  if (is_real(type)) {
    double y = function_of_reals(s->function, load_real(args->a, type, a),
                                 is_binary ? load_real(args->b, type, b) : 0);
    if (clamps) y = y < s->base.min ? s->base.min : y > s->base.max ? s->base.max : y;
    store_real(args->output, s->output_type, output, y);
    return;
  }
  int64_t y = function_of_integers(s->function, load_integer(args->a, type, a),
                                   is_binary ? load_integer(args->b, type, b) : 0);
  if (clamps)
    y = clamp_integer(type == KERN_TYPE_I32 ? (int32_t)y : y, truncated(s->base.min, type),
                      truncated(s->base.max, type));
  store_integer(args->output, s->output_type, output, y);
}

static void map(const kern_call *call) {
  const kern_map_args *args = (const kern_map_args *)call;
  const size_t a_step = call->shape->base.op == KERN_OPERATOR_BINARY ? args->a_step : 1;
  for (size_t row = 0; row < args->rows; row++)
    for (size_t i = 0; i < args->length; i++)
      map_one(args, row * args->a_stride + i * a_step, row * args->b_stride + i * args->b_step,
              row * args->output_stride + i);
}

static void reduce_one(const kern_reduce_args *args, size_t first, size_t output) {
  const kern_function function = args->call.shape->function;
  const kern_type type = args->call.shape->base.type;
  if (is_real(type)) {
    double y = load_real(args->input, type, first);
    for (size_t k = 1; k < args->count; k++)
      y = function_of_reals(function, y, load_real(args->input, type, first + k * args->input_stride));
    store_real(args->output, type, output, y);
    return;
  }
  int64_t y = load_integer(args->input, type, first);
  for (size_t k = 1; k < args->count; k++)
    y = function_of_integers(function, y, load_integer(args->input, type, first + k * args->input_stride));
  if (function == KERN_FUNCTION_ADD && is_quantized_type(type)) {
    const kern_shape *s = &args->call.shape->base;
    y = requantize_one((int32_t)(y - (int64_t)args->count * s->input_zero_point),
                       ((const kern_constants *)args->call.constants)->scales, s);
  }
  store_integer(args->output, type, output, y);
}

static void find_extreme(const kern_reduce_args *args, size_t first, size_t output) {
  const kern_extended_shape *s = args->call.shape;
  const kern_function beats =
      s->function == KERN_FUNCTION_MAXIMUM ? KERN_FUNCTION_GREATER : KERN_FUNCTION_LESS;
  size_t best = 0;
  for (size_t k = 1; k < args->count; k++) {
    const size_t at = first + k * args->input_stride, best_at = first + best * args->input_stride;
    if (is_real(s->base.type) ? function_of_reals(beats, load_real(args->input, s->base.type, at),
                                                  load_real(args->input, s->base.type, best_at)) != 0
                              : function_of_integers(beats, load_integer(args->input, s->base.type, at),
                                                     load_integer(args->input, s->base.type, best_at)) != 0)
      best = k;
  }
  store_integer(args->output, s->output_type, output, (int64_t)best);
}

static void reduce(const kern_call *call) {
  const kern_reduce_args *args = (const kern_reduce_args *)call;
  for (size_t row = 0; row < args->rows; row++)
    for (size_t i = 0; i < args->length; i++)
      (call->shape->base.op == KERN_OPERATOR_REDUCE ? reduce_one : find_extreme)(
          args, row * args->input_row_stride + i, row * args->output_row_stride + i);
}

/* From the element `at`, which is `step` from the next. That may wrap around. */
static void sum_along(const kern_running_sum_args *args, size_t at, size_t step) {
  const kern_type type = args->call.shape->base.type;
  const size_t count = args->count;
  if (type == KERN_TYPE_F32) {
    float before = 0;
    for (size_t k = 0; k < count; k++, at += step) {
      const float after = before + ((const float *)args->input)[at];
      ((float *)args->output)[at] = args->is_exclusive ? before : after;
      before = after;
    }
    return;
  }
  uint64_t before = 0;
  for (size_t k = 0; k < count; k++, at += step) {
    const uint64_t after = before + (uint64_t)load_integer(args->input, type, at);
    store_integer(args->output, type, at, (int64_t)(args->is_exclusive ? before : after));
    before = after;
  }
}

static void running_sum(const kern_call *call) {
  const kern_running_sum_args *args = (const kern_running_sum_args *)call;
  const size_t start = args->is_reversed ? args->count - 1 : 0, length = args->length;
  for (size_t row = 0; row < args->rows; row++)
    for (size_t i = 0; i < length; i++)
      sum_along(args, (row * args->count + start) * length + i, args->is_reversed ? -length : length);
}

#define FAMILY(name, id, types, function)                                                                    \
  const kern_kernel scalar_##name = {sizeof(kern_kernel),          #name,                                    \
                                     KERN_OPERATOR_##id,           (types),                                  \
                                     .accepts = is_known_function, .run = (function)}

FAMILY(unary, UNARY, ANY_TYPE | F16_TYPE, map);
FAMILY(binary, BINARY, ANY_TYPE & ~Q8_TYPES, map);
FAMILY(reduce, REDUCE, ANY_TYPE, reduce);
FAMILY(arg_reduce, ARG_REDUCE, ANY_TYPE, reduce);
const kern_kernel scalar_running_sum = {sizeof(kern_kernel), "running_sum", KERN_OPERATOR_RUNNING_SUM,
                                        F32_TYPE | INTEGER_TYPES, .run = running_sum};
