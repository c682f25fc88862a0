#include "testkit/arithmetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* value / 2^bits */
static int64_t divide_ties_away(int64_t value, int bits) {
  if (bits > 62) return 0;
  const int64_t divisor = INT64_C(1) << bits, remainder = value % divisor;
  return value / divisor + (llabs(remainder) >= divisor - llabs(remainder) ? (value < 0 ? -1 : 1) : 0);
}

int64_t reference_rescale(int32_t x, double scale, kern_requantize_scheme scheme) {
  const float narrow = (float)scale, product = (float)x * narrow;
  if (scheme == KERN_REQUANTIZE_FP32) return llrintf(product);
  if (narrow > 1 && fabsf(product) > 1024)
    return product < 0 ? -1024 : 1024; /* saturates; the rest then fits 64 bits */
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

double clamp_double(double value, double min, double max) {
  return value < min ? min : value > max ? max : value;
}

int32_t reference_requantize(int32_t x, double scale, const kern_requantize_desc *desc) {
  const int lowest = desc->type == KERN_TYPE_S8 ? -128 : 0;
  return (int32_t)clamp_double((double)(reference_rescale(x, scale, desc->scheme) + desc->zero_point),
                               desc->clamp ? desc->min : lowest, desc->clamp ? desc->max : lowest + 255);
}

double requantized(const problem *p, int32_t x, size_t index) {
  const kern_requantize_desc *q = &p->requantize;
  return reference_requantize(x, q->scales ? q->scales[index % q->channels] : q->scale, q);
}

expectation clamped_sum(const product_sum *s, bool clamps, float min, float max) {
  const double low = clamps ? min : -INFINITY, high = clamps ? max : INFINITY;
  const double tolerance = isfinite(s->magnitude) ? s->magnitude * (double)(s->terms + 1) * FLT_EPSILON : 0;
  return (expectation){clamp_double(s->exact, low, high), tolerance, true,
                       (float)clamp_double(s->in_order, low, high)};
}

product_sum start_layer_sum(const problem *p, size_t c, float_order order) {
  const kern_dwconv_desc *d = &p->layer;
  product_sum s = {0};
  if (d->bias)
    add_product(
        &s, d->type == KERN_TYPE_F32 ? (double)((const float *)d->bias)[c] : ((const int32_t *)d->bias)[c], 1,
        order);
  return s;
}

float reference_hard_swish(float x) {
  const float sixth = 1.0f / 6, scaled = x * sixth, gate = scaled + 0.5f;
  return x * (float)clamp_double(gate, 0, 1);
}

int64_t reference_sum_of_terms(int32_t a, int32_t b, int32_t sign, const double scales[2],
                               kern_requantize_scheme scheme) {
  return reference_rescale(a * (1 << 20), scales[0], scheme) +
         sign * reference_rescale(b * (1 << 20), scales[1], scheme);
}

int64_t reference_sum(int32_t a, int32_t b, int32_t sign, const double scales[3],
                      kern_requantize_scheme scheme) {
  if (scheme == KERN_REQUANTIZE_FP32) {
    const float first = (float)a * (float)scales[0], second = (float)(sign * b) * (float)scales[1],
                sum = first + second;
    return llrintf(sum);
  }
  return reference_rescale((int32_t)reference_sum_of_terms(a, b, sign, scales, scheme), scales[2], scheme);
}

static expectation activated_f32(const problem *p, expectation e, size_t c) {
  if (p->activation.kind == KERN_ACTIVATION_PRELU) {
    const float slope = ((const float *)p->slopes.data)[c];
    return (expectation){e.value < 0 ? e.value * slope : e.value, 2 * e.tolerance, true,
                         e.in_order < 0 ? e.in_order * slope : e.in_order};
  }
  if (p->activation.kind != KERN_ACTIVATION_HARD_SWISH) return e;
  return (expectation){e.value * clamp_double(e.value / 6 + 0.5, 0, 1), 4 * e.tolerance, true,
                       reference_hard_swish(e.in_order)};
}

static double saturated(double y, kern_type type) {
  return type == KERN_TYPE_S8 ? clamp_double(y, INT8_MIN, INT8_MAX) : clamp_double(y, 0, UINT8_MAX);
}

/* `x` is the convolution's output, less its zero point. */
static double with_residual(const problem *p, int32_t x, double residual) {
  const kern_residual_desc *r = &p->sum;
  const double a = r->convolution_scale, b = r->residual_scale, common = 2 * fmax(a, b);
  const double in_float[3] = {a / r->sum_scale, b / r->sum_scale},
               in_integers[3] = {a / common, b / common, common / ldexp(r->sum_scale, 20)};
  const kern_requantize_scheme scheme = p->requantize.scheme;
  const int64_t sum = reference_sum(x, (int32_t)residual - r->residual_zero_point, 1,
                                    scheme == KERN_REQUANTIZE_FP32 ? in_float : in_integers, scheme);
  const double y = saturated((double)(sum + r->sum_zero_point), p->layer.type);
  return r->clamp ? clamp_double(y, r->min, r->max) : y;
}

static double activated_q8(const problem *p, int32_t x, size_t c) {
  const kern_activation_desc *a = &p->activation;
  const double real = x * a->input_scale;
  double y = round(real * clamp_double(real + 3, 0, 6) / 6 / a->output_scale);
  if (a->kind == KERN_ACTIVATION_PRELU) {
    const int32_t slope = (int32_t)element_at(p->slopes.data, p->layer.type, c) - a->slope_zero_point;
    const double scale = (x < 0 ? a->input_scale * a->slope_scale : a->input_scale) / a->output_scale;
    y = (double)reference_rescale(x < 0 ? x * slope : x, scale, p->requantize.scheme);
  }
  return saturated(y + a->output_zero_point, p->layer.type);
}

expectation finish_layer_sum(const problem *p, product_sum s, size_t pixel, size_t c, float_order order) {
  const kern_dwconv_desc *d = &p->layer;
  const double residual = p->has_residual
                              ? element_at(p->residual.data, d->type,
                                           pixel * or_default(p->residual_pixel_stride, p->outputs) + c)
                              : 0;
  if (d->type == KERN_TYPE_F32) {
    if (p->has_residual) add_product(&s, residual, 1, order);
    return activated_f32(p, clamped_sum(&s, d->clamp, d->min, d->max), c);
  }
  double y = requantized(p, (int32_t)(uint32_t)(int64_t)s.exact, c);
  if (p->has_residual) y = with_residual(p, (int32_t)y - p->requantize.zero_point, residual);
  const int32_t zero_point = p->has_residual ? p->sum.sum_zero_point : p->requantize.zero_point;
  return (expectation){.value = p->activation.kind ? activated_q8(p, (int32_t)y - zero_point, c) : y};
}
