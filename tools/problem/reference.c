#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* value / 2^bits */
static int64_t divide_ties_away(int64_t value, int bits) {
  if (bits > 62) return 0;
  const int64_t divisor = INT64_C(1) << bits, remainder = value % divisor;
  return value / divisor + (llabs(remainder) >= divisor - llabs(remainder) ? (value < 0 ? -1 : 1) : 0);
}

static int64_t rescale(int32_t x, double scale, kern_requantize_scheme scheme) {
  const float narrow = (float)scale, product = (float)x * narrow;
  if (scheme == KERN_REQUANTIZE_FP32) return llrintf(product);
  if (fabsf(product) > 1024) return product < 0 ? -1024 : 1024; /* saturates; the rest then fits 64 bits */
  int e = 0;
  const double fraction = frexp(scheme == KERN_REQUANTIZE_TFLITE ? scale : narrow, &e);
  if (scheme == KERN_REQUANTIZE_PRECISE) return divide_ties_away(x * (int64_t)ldexp(fraction, 24), 24 - e);
  const int64_t unit = INT64_C(1) << 31;
  int64_t m = (int64_t)floor(ldexp(fraction, 31) + 0.5);
  if (m == unit) {
    m /= 2;
    e++;
  }
  const int64_t numerator = x * (INT64_C(1) << (e > 0 ? e : 0)) * m + unit / 2;
  return divide_ties_away(numerator / unit - (numerator % unit < 0), e < 0 ? -e : 0);
}

static double clamp(double value, double min, double max) {
  return value < min ? min : value > max ? max : value;
}

int32_t reference_requantize(int32_t x, double scale, const kern_requantize_desc *desc) {
  const int lowest = desc->type == KERN_TYPE_S8 ? -128 : 0;
  return (int32_t)clamp((double)(rescale(x, scale, desc->scheme) + desc->zero_point),
                        desc->clamp ? desc->min : lowest, desc->clamp ? desc->max : lowest + 255);
}

static double requantized(const problem *p, int32_t x, size_t index) {
  const kern_requantize_desc *q = &p->requantize;
  return reference_requantize(x, q->scales ? q->scales[index % q->channels] : q->scale, q);
}

static double element_at(const void *data, kern_type type, size_t index) {
  if (type == KERN_TYPE_F32) return ((const float *)data)[index];
  return type == KERN_TYPE_S8 ? ((const int8_t *)data)[index] : ((const uint8_t *)data)[index];
}

typedef struct {
  double exact, magnitude;
  float in_order;
  size_t terms;
} sum;

static void add_product(sum *s, double a, double b, float_order order) {
  s->exact += a * b;
  s->magnitude += fabs(a * b);
  s->terms++;
  const float product = (float)(a * b);
  if (order != ORDER_ANY)
    s->in_order = order == ORDER_FUSED ? fmaf((float)a, (float)b, s->in_order) : s->in_order + product;
}

static expectation clamped_sum(const sum *s, bool clamps, float min, float max) {
  const double low = clamps ? min : -INFINITY, high = clamps ? max : INFINITY;
  const double tolerance = isfinite(s->magnitude) ? s->magnitude * (double)(s->terms + 1) * FLT_EPSILON : 0;
  return (expectation){clamp(s->exact, low, high), tolerance, (float)clamp(s->in_order, low, high)};
}

static expectation dwconv_output(const problem *p, size_t pixel, size_t c, const size_t pads[2],
                                 float_order order) {
  const kern_dwconv_desc *d = &p->dwconv;
  const size_t multiplier = or_default(d->multiplier, 1), taps = (size_t)d->kernel_height * d->kernel_width;
  const size_t x = pixel % p->output_width, y = pixel / p->output_width % p->output_height;
  const size_t image = pixel / p->output_width / p->output_height, source = c / multiplier;
  sum s = {0};
  if (d->bias)
    add_product(
        &s, d->type == KERN_TYPE_F32 ? (double)((const float *)d->bias)[c] : ((const int32_t *)d->bias)[c], 1,
        order);
  for (size_t ky = 0, tap = 0; ky < d->kernel_height; ky++)
    for (size_t kx = 0; kx < d->kernel_width; kx++, tap++) {
      const size_t row = y * or_default(d->stride_height, 1) + ky * or_default(d->dilation_height, 1);
      const size_t column = x * or_default(d->stride_width, 1) + kx * or_default(d->dilation_width, 1);
      double input = d->input_zero_point;
      if (row >= pads[0] && row < pads[0] + p->height && column >= pads[1] && column < pads[1] + p->width)
        input = element_at(p->input.data, d->type,
                           ((image * p->height + row - pads[0]) * p->width + column - pads[1]) *
                                   or_default(d->input_pixel_stride, d->channels) +
                               source);
      const size_t at =
          d->weight_layout == KERN_WEIGHTS_CHW ? c * taps + tap : tap * d->channels * multiplier + c;
      add_product(&s, input - d->input_zero_point, element_at(d->weights, d->type, at) - d->weight_zero_point,
                  order);
    }
  if (d->type == KERN_TYPE_F32) return clamped_sum(&s, d->clamp, d->min, d->max);
  return (expectation){.value = requantized(p, (int32_t)(uint32_t)(int64_t)s.exact, c)};
}

static expectation pointwise_output(const problem *p, size_t pixel, size_t c, float_order order) {
  const kern_pointwise_desc *d = &p->pointwise;
  const float *input =
      (const float *)p->input.data + pixel * or_default(d->input_pixel_stride, d->input_channels);
  sum s = {0};
  if (d->bias) add_product(&s, d->bias[c], 1, order);
  if (p->has_residual)
    add_product(&s,
                ((const float *)
                     p->residual.data)[pixel * or_default(d->residual_pixel_stride, d->output_channels) + c],
                1, order);
  for (size_t k = 0; k < d->input_channels; k++)
    add_product(&s, input[k], d->weights[c * d->input_channels + k], order);
  return clamped_sum(&s, d->clamp, d->min, d->max);
}

static double maximum(const float *x, size_t n) {
  double max = -INFINITY;
  for (size_t i = 0; i < n; i++) {
    if (isnan(x[i])) return NAN;
    if (x[i] > max) max = x[i];
  }
  return max;
}

static double windowed(const problem *p, size_t row, size_t i) {
  const double sample = ((const int16_t *)p->input.data)[row * or_default(p->hop, p->n) + i];
  return clamp(floor(ldexp(sample * ((const int16_t *)p->weights.data)[i], -(int)p->shift)), INT16_MIN,
               INT16_MAX);
}

expectation *reference_compute(const problem *p, float_order order) {
  const layout out = problem_output_layout(p);
  const size_t pads[2] = {problem_pad_before(p, true), problem_pad_before(p, false)};
  expectation *all = checked_calloc(out.rows * out.length, sizeof *all), *e = all;
  for (size_t row = 0; row < out.rows; row++)
    for (size_t i = 0; i < out.length; i++, e++) switch (p->op) {
      case KERN_OPERATOR_RMAX:
        e->value = maximum(p->input.data, p->n);
        break;
      case KERN_OPERATOR_WINDOW:
        e->value = windowed(p, row, i);
        break;
      case KERN_OPERATOR_REQUANTIZE:
        e->value = requantized(p, ((const int32_t *)p->input.data)[i], i);
        break;
      case KERN_OPERATOR_DWCONV:
        *e = dwconv_output(p, row, i, pads, order);
        break;
      case KERN_OPERATOR_POINTWISE:
        *e = pointwise_output(p, row, i, order);
        break;
      }
  return all;
}

static bool within(double actual, double expected, double tolerance) {
  return isnan(expected) ? isnan(actual) : actual == expected || fabs(actual - expected) <= tolerance;
}

bool reference_matches(const problem *p, const expectation *expected, float_order order, int slack,
                       char *complaint, size_t capacity) {
  const layout out = problem_output_layout(p);
  const bool ordered = order != ORDER_ANY && out.is_float && p->op != KERN_OPERATOR_RMAX;
  for (size_t row = 0; row < out.rows; row++) {
    for (size_t i = 0, at = row * out.stride; i < out.length; i++, at++, expected++) {
      const double actual = p->op == KERN_OPERATOR_WINDOW
                                ? ((const int16_t *)p->output.data)[at]
                                : element_at(p->output.data, p->requantize.type, at);
      const bool near = within(actual, expected->value, out.is_float ? expected->tolerance : slack);
      if (near && (!ordered || within(actual, expected->in_order, 0))) continue;
      snprintf(complaint, capacity, "output %zu of row %zu is %.9g, not %.9g%s", i, row, actual,
               near ? expected->in_order : expected->value,
               near ? " (check the order of additions, and KERN_KERNEL_FUSED)" : "");
      return false;
    }
    const uint8_t *start = (const uint8_t *)p->output.data + row * out.stride * out.element_size;
    for (size_t b = out.length * out.element_size; row + 1 < out.rows && b < out.stride * out.element_size;
         b++)
      if (start[b] != UNTOUCHED_BYTE) {
        snprintf(complaint, capacity, "it wrote in the gap after pixel %zu", row);
        return false;
      }
  }
  return true;
}
