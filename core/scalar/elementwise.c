#include "scalar/scalar.h"

#include <math.h>

static float logistic(float x) { return (float)(1 / (1 + exp(-(double)x))); }

static float result_f32(const kern_shape *shape, float a, float b) {
  switch (shape->op) {
  case KERN_OPERATOR_ADD:
    return clamp_f32(a + b, shape);
  case KERN_OPERATOR_SUBTRACT:
    return clamp_f32(a - b, shape);
  case KERN_OPERATOR_MULTIPLY:
    return clamp_f32(a * b, shape);
  case KERN_OPERATOR_PRELU:
    return prelu(a, b);
  case KERN_OPERATOR_HARD_SWISH:
    return hard_swish_f32(a);
  case KERN_OPERATOR_LOGISTIC:
    return logistic(a);
  case KERN_OPERATOR_SWISH:
    return a * logistic(a);
  default:
    return tanhf(a);
  }
}

static int64_t result_q8(const kern_shape *shape, const kern_scale *scales, int32_t a, int32_t b) {
  const kern_rounding rounding = shape->rounding;
  if (shape->op == KERN_OPERATOR_MULTIPLY) return rescale(a * b, scales, rounding);
  if (shape->op == KERN_OPERATOR_PRELU) return rescale(a < 0 ? a * b : a, &scales[a < 0], rounding);
  const int32_t sign = shape->op == KERN_OPERATOR_ADD ? 1 : -1;
  if (rounding == KERN_ROUNDING_FLOAT)
    return round_to_even(multiply_add((float)a * scales[0].scale, (float)(sign * b), scales[1].scale));
  const int64_t sum =
      rescale(a * (1 << 20), &scales[0], rounding) + sign * rescale(b * (1 << 20), &scales[1], rounding);
  return rescale((int32_t)sum, &scales[2], rounding);
}

static int32_t quantized(float x, float scale) {
  const float steps = x / scale;
  return isnan(steps) ? 0 : (int32_t)roundf(fmaxf(-512, fminf(steps, 512)));
}

static void one_element(const kern_elementwise_args *args, size_t a, size_t b, size_t output) {
  const kern_shape *shape = args->shape;
  const kern_scale *scales = ((const kern_constants *)args->constants)->scales;
  if (shape->type == KERN_TYPE_F32) {
    ((float *)args->output)[output] =
        result_f32(shape, ((const float *)args->a)[a], args->b ? ((const float *)args->b)[b] : 0);
  } else if (shape->op == KERN_OPERATOR_QUANTIZE) {
    ((uint8_t *)args->output)[output] =
        output_byte(quantized(((const float *)args->a)[a], scales->scale), shape);
  } else if (shape->op == KERN_OPERATOR_LOOKUP) {
    ((uint8_t *)args->output)[output] = ((const uint8_t *)args->b)[((const uint8_t *)args->a)[a]];
  } else {
    const int32_t first = byte_at(args->a, a, shape->type) - shape->input_zero_point;
    if (shape->op == KERN_OPERATOR_DEQUANTIZE)
      ((float *)args->output)[output] = (float)first * scales->scale;
    else
      ((uint8_t *)args->output)[output] = output_byte(
          result_q8(shape, scales, first, byte_at(args->b, b, shape->type) - shape->weight_zero_point),
          shape);
  }
}

static void elementwise(const kern_elementwise_args *args) {
  for (size_t row = 0; row < args->rows; row++)
    for (size_t i = 0; i < args->length; i++)
      one_element(args, row * args->a_stride + i, row * args->b_stride + i, row * args->output_stride + i);
}

/* The steps are those of docs/arithmetic.md, so that quantized models get the same bits on every ISA. */
static float exponential(float x) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  if (isnan(x) || x < -104) return isnan(x) ? x : 0;
  const float log2_e = 0x1.715476p0f, n = (float)round_to_even(x * log2_e);
  const float rest = multiply_add(multiply_add(x, n, -0x1.62e4p-1f), n, -0x1.7f7d1cp-20f);
  float sum = terms[0];
  for (size_t i = 1; i < sizeof terms / sizeof terms[0]; i++) sum = multiply_add(terms[i], sum, rest);
  return ldexpf(sum, (int)n + 24);
}

static void softmax(const kern_elementwise_args *args) {
  enum { PARTIAL_SUMS = 16 };
  for (size_t row = 0; row < args->rows; row++) {
    const float *x = (const float *)args->a + row * args->a_stride,
                max = ((const float *)args->b)[row * args->b_stride];
    float *y = (float *)args->output + row * args->output_stride, partial[PARTIAL_SUMS] = {0}, sum = 0;
    for (size_t i = 0; i < args->length; i++) partial[i % PARTIAL_SUMS] += y[i] = exponential(x[i] - max);
    for (size_t i = 0; i < PARTIAL_SUMS; i++) sum += partial[i];
    const float factor = 1 / sum;
    for (size_t i = 0; i < args->length; i++) y[i] *= factor;
  }
}

#define ELEMENTWISE(name, id, types, function)                                                               \
  const kern_kernel scalar_##name = {sizeof(kern_kernel), #name, KERN_OPERATOR_##id, (types),                \
                                     .elementwise = (function)}

ELEMENTWISE(add, ADD, F32_TYPE | Q8_TYPES, elementwise);
ELEMENTWISE(subtract, SUBTRACT, F32_TYPE | Q8_TYPES, elementwise);
ELEMENTWISE(multiply, MULTIPLY, F32_TYPE | Q8_TYPES, elementwise);
ELEMENTWISE(prelu, PRELU, F32_TYPE | Q8_TYPES, elementwise);
ELEMENTWISE(hard_swish, HARD_SWISH, F32_TYPE, elementwise);
ELEMENTWISE(logistic, LOGISTIC, F32_TYPE, elementwise);
ELEMENTWISE(swish, SWISH, F32_TYPE, elementwise);
ELEMENTWISE(tanh, TANH, F32_TYPE, elementwise);
ELEMENTWISE(softmax, SOFTMAX, F32_TYPE, softmax);
ELEMENTWISE(lookup, LOOKUP, Q8_TYPES, elementwise);
ELEMENTWISE(quantize, QUANTIZE, Q8_TYPES, elementwise);
ELEMENTWISE(dequantize, DEQUANTIZE, Q8_TYPES, elementwise);
