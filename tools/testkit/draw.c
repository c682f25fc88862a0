#include "testkit/draw.h"

#include <math.h>

size_t draw_channels(const draw_request *request) {
  static const uint32_t widths[] = {4, 8, 16, 32, 64};
  rng *r = request->r;
  if (request->is_rare && !one_in(r, 4))
    return one_in(r, 3) ? (size_t)1 << random_below(r, 13)
                        : (size_t)random_between(r, 1, 64) << random_between(r, 2, 6);
  if (one_in(r, 3)) return random_between(r, 1, 72);
  const uint32_t width = RANDOM_ITEM(r, widths);
  return one_in(r, 2) ? width : width - 1 + random_below(r, 3);
}

size_t draw_pixel_stride(size_t channels, rng *r) {
  return one_in(r, 4) ? channels + random_below(r, 18) : 0;
}

int32_t draw_in_type(kern_type type, rng *r) {
  static const int32_t edges[] = {0, 128, 255};
  return (one_in(r, 2) ? RANDOM_ITEM(r, edges) : (int32_t)random_below(r, 256)) -
         (type == KERN_TYPE_S8 ? 128 : 0);
}

double draw_scale(double typical, rng *r) {
  static const double edges[] = {
      0,   1e-12, 0x1p-33, 0x1p-32, 0x1.8p-32, 0x1p-31, 0x1p-12, 0x1.fffffffffp-3, 0.25, 0x1.fffffffffp-2,
      0.5, 0.75,  1,       255.5,   65535.9999};
  if (one_in(r, 4)) return RANDOM_ITEM(r, edges);
  if (one_in(r, 3)) return exp2(floor(log2(typical))); /* many ties */
  return one_in(r, 4) ? exp2(24.0 * random_unit(r) - 9) : typical * (1 + 0.5 * random_unit(r));
}

void draw_requantize(kern_requantize_desc *q, kern_type type, size_t channels, rng *r) {
  *q = (kern_requantize_desc){.type = type, .channels = channels};
  q->scheme = (kern_requantize_scheme)random_below(r, KERN_REQUANTIZE_TFLITE + 1);
  q->scale = draw_scale(0.002, r);
  q->zero_point = draw_in_type(type, r);
  q->clamp = one_in(r, 3);
  const int32_t a = draw_in_type(type, r), b = draw_in_type(type, r);
  q->min = a < b ? a : b;
  q->max = a < b ? b : a;
  q->clamp &= q->min != 0 || q->max != 0;
}

void draw_clamp(bool *clamp, float *min, float *max, rng *r) {
  *clamp = one_in(r, 2);
  *min = one_in(r, 2) ? 0 : -0.75f;
  *max = one_in(r, 4) ? INFINITY : 1.25f;
}

void add_requantize_to_shape(const kern_requantize_desc *q, kern_shape *shape) {
  const int32_t lowest = q->type == KERN_TYPE_S8 ? INT8_MIN : 0;
  shape->rounding = q->scheme == KERN_REQUANTIZE_FP32      ? KERN_ROUNDING_FLOAT
                    : q->scheme == KERN_REQUANTIZE_PRECISE ? KERN_ROUNDING_ONCE
                                                           : KERN_ROUNDING_TWICE;
  shape->large_scales = q->scale >= 0.5;
  shape->output_zero_point = q->zero_point;
  shape->output_min = q->clamp ? q->min : lowest;
  shape->output_max = q->clamp ? q->max : lowest + UINT8_MAX;
}

void add_arithmetic_to_shape(const kern_dwconv_desc *layer, const kern_requantize_desc *q,
                             kern_shape *shape) {
  shape->input_zero_point = layer->input_zero_point;
  shape->weight_zero_point = layer->weight_zero_point;
  shape->min = layer->clamp ? layer->min : -INFINITY;
  shape->max = layer->clamp ? layer->max : INFINITY;
  if (layer->type != KERN_TYPE_F32) add_requantize_to_shape(q, shape);
}

kern_scale fixed_point_scale(double scale, kern_requantize_scheme scheme) {
  int exponent = 0;
  const double rounded =
      round(ldexp(frexp(scheme == KERN_REQUANTIZE_TFLITE ? scale : (float)scale, &exponent), 31));
  const int carries = rounded > INT32_MAX;
  if (rounded == 0 || exponent + carries < -31) return (kern_scale){(float)scale, 0, 32};
  return (kern_scale){(float)scale, (int32_t)ldexp(rounded, -carries), (uint32_t)(31 - exponent - carries)};
}

void fill_bytes(const buffer *b, rng *r) {
  for (size_t i = 0; i < b->bytes; i++) ((uint8_t *)b->data)[i] = (uint8_t)random_bits(r);
}

void fill_floats(const buffer *b, rng *r) {
  for (size_t i = 0; i < b->bytes / sizeof(float); i++) ((float *)b->data)[i] = random_unit(r);
}

void fill_integers(const buffer *b, int32_t magnitude, rng *r) {
  for (size_t i = 0; i < b->bytes / sizeof(int32_t); i++)
    ((int32_t *)b->data)[i] = (int32_t)random_below(r, 2 * (size_t)magnitude) - magnitude;
}

void scatter_non_finite(const buffer *b, rng *r) {
  static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0f};
  for (uint32_t left = random_between(r, 1, 3); left > 0; left--) {
    const float value = RANDOM_ITEM(r, specials);
    ((float *)b->data)[random_below(r, b->bytes / sizeof(float))] = value;
  }
}

void scatter_extremes(const buffer *b, size_t element_size, bool is_signed, rng *r) {
  const uint32_t style = random_below(r, 3); /* all least, all greatest, or mixed */
  for (size_t i = 0; i < b->bytes / element_size; i++) {
    if (style == 2 && one_in(r, 2)) continue;
    const bool greatest = style == 2 ? one_in(r, 2) : style == 1;
    if (element_size == 1)
      ((uint8_t *)b->data)[i] = (uint8_t)((greatest ? 0xFF : 0) ^ (is_signed ? 0x80 : 0));
    if (element_size == 2) ((int16_t *)b->data)[i] = greatest ? INT16_MAX : INT16_MIN;
    if (element_size == 4) ((int32_t *)b->data)[i] = greatest ? INT32_MAX : INT32_MIN;
  }
}

void adjust_convolution(problem *p, bool for_checking, rng *r) {
  if (!for_checking) return;
  if (p->layer.type == KERN_TYPE_F32) {
    if (one_in(r, 3)) scatter_non_finite(&p->input, r);
    if (one_in(r, 12)) scatter_non_finite(&p->weights, r);
  } else if (one_in(r, 5)) {
    scatter_extremes(&p->input, 1, p->layer.type == KERN_TYPE_S8, r);
    scatter_extremes(&p->weights, 1, p->layer.type == KERN_TYPE_S8, r);
    if (one_in(r, 4)) scatter_extremes(&p->bias, sizeof(int32_t), true, r);
  }
}
