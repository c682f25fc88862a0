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

double element_at(const void *data, kern_type type, size_t index) {
  if (type == KERN_TYPE_F32) return ((const float *)data)[index];
  return type == KERN_TYPE_S8 ? ((const int8_t *)data)[index] : ((const uint8_t *)data)[index];
}

void add_product(product_sum *s, double a, double b, float_order order) {
  s->exact += a * b;
  s->magnitude += fabs(a * b);
  s->terms++;
  const float product = (float)(a * b);
  if (order != ORDER_ANY)
    s->in_order = order == ORDER_FUSED ? fmaf((float)a, (float)b, s->in_order) : s->in_order + product;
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

expectation finish_layer_sum(const problem *p, const product_sum *s, size_t c) {
  const kern_dwconv_desc *d = &p->layer;
  if (d->type == KERN_TYPE_F32) return clamped_sum(s, d->clamp, d->min, d->max);
  return (expectation){.value = requantized(p, (int32_t)(uint32_t)(int64_t)s->exact, c)};
}
