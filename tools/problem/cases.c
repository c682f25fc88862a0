#include "cases.h"

#include <math.h>
#include <string.h>

static size_t draw_channels(rng *r) {
  static const uint32_t widths[] = {4, 8, 16, 32, 64};
  if (one_in(r, 3)) return random_between(r, 1, 72);
  const uint32_t width = RANDOM_ITEM(r, widths);
  return one_in(r, 2) ? width : width - 1 + random_below(r, 3);
}

static size_t draw_pixel_stride(size_t channels, rng *r) {
  return one_in(r, 4) ? channels + random_below(r, 18) : 0;
}

static int32_t draw_in_type(kern_type type, rng *r) {
  static const int32_t edges[] = {0, 128, 255};
  return (one_in(r, 2) ? RANDOM_ITEM(r, edges) : (int32_t)random_below(r, 256)) -
         (type == KERN_TYPE_S8 ? 128 : 0);
}

static double draw_scale(double typical, rng *r) {
  static const double edges[] = {
      0,   1e-12, 0x1p-33, 0x1p-32, 0x1.8p-32, 0x1p-31, 0x1p-12, 0x1.fffffffffp-3, 0.25, 0x1.fffffffffp-2,
      0.5, 0.75,  1,       255.5,   65535.9999};
  if (one_in(r, 4)) return RANDOM_ITEM(r, edges);
  if (one_in(r, 3)) return exp2(floor(log2(typical))); /* many ties */
  return one_in(r, 4) ? exp2(24.0 * random_unit(r) - 9) : typical * (1 + 0.5 * random_unit(r));
}

static void draw_requantize(kern_requantize_desc *q, kern_type type, size_t channels, rng *r) {
  *q = (kern_requantize_desc){.type = type, .channels = channels};
  q->scheme = (kern_requantize_scheme)random_below(r, KERN_REQUANTIZE_TFLITE + 1);
  q->scale = draw_scale(0.002, r);
  q->zero_point = draw_in_type(type, r);
  q->clamp = one_in(r, 3);
  const int32_t a = draw_in_type(type, r), b = draw_in_type(type, r);
  q->min = a < b ? a : b;
  q->max = a < b ? b : a;
}

static void draw_clamp(bool *clamp, float *min, float *max, rng *r) {
  *clamp = one_in(r, 2);
  *min = one_in(r, 2) ? 0 : -0.75f;
  *max = one_in(r, 4) ? INFINITY : 1.25f;
}

static void draw_window_shape(kern_dwconv_desc *d, rng *r) {
  static const uint32_t sides[] = {3, 3, 3, 3, 5, 7};
  d->kernel_height = d->kernel_width = RANDOM_ITEM(r, sides);
  d->stride_height = d->stride_width = random_below(r, 3);
  d->dilation_height = d->dilation_width = one_in(r, 4) ? random_between(r, 1, 3) : 0;
  if (one_in(r, 2)) return;
  d->kernel_height = one_in(r, 2) ? 1 : random_between(r, 1, 9);
  d->kernel_width = random_between(r, 1, d->kernel_height == 1 && one_in(r, 3) ? 33 : 6);
  if (one_in(r, 2)) d->stride_height = random_between(r, 1, 4);
  if (one_in(r, 3)) d->stride_width = random_between(r, 1, 6);
  if (one_in(r, 4)) d->dilation_width = random_between(r, 1, 5);
}

static void draw_padding(kern_dwconv_desc *d, rng *r) {
  d->padding = one_in(r, 3) ? KERN_PADDING_SAME : KERN_PADDING_EXPLICIT;
  if (d->padding == KERN_PADDING_SAME) return;
  const bool any = one_in(r, 4); /* causal, and wider than the kernel */
  uint32_t *pads[] = {&d->pad_top, &d->pad_bottom, &d->pad_left, &d->pad_right};
  for (size_t i = 0; i < COUNT_OF(pads); i++) {
    const uint32_t half = (i < 2 ? d->kernel_height : d->kernel_width) / 2 *
                          (uint32_t)or_default(i < 2 ? d->dilation_height : d->dilation_width, 1);
    *pads[i] = any ? random_below(r, 2 * half + 3) : one_in(r, 4) ? 0 : half;
  }
}

static void draw_dwconv(problem *p, kern_type type, rng *r) {
  kern_dwconv_desc *d = &p->dwconv;
  static const uint32_t multipliers[] = {2, 2, 3, 4, 8, 16, 33};
  d->type = type;
  d->multiplier = one_in(r, 6) ? RANDOM_ITEM(r, multipliers) : random_below(r, 2);
  d->channels = or_default(draw_channels(r) / or_default(d->multiplier, 1), 1);
  const size_t outputs = d->channels * or_default(d->multiplier, 1);
  draw_window_shape(d, r);
  draw_padding(d, r);
  d->weight_layout = (kern_weight_layout)random_below(r, 2);
  d->input_pixel_stride = draw_pixel_stride(d->channels, r);
  d->output_pixel_stride = draw_pixel_stride(outputs, r);
  p->batch = one_in(r, 6) ? 2 : 1;
  const bool long_rows = one_in(r, 6);
  p->height = random_between(r, 1, long_rows ? 3 : 10);
  p->width = random_between(r, 1, long_rows ? 130 : 17);
  if (type == KERN_TYPE_F32) {
    draw_clamp(&d->clamp, &d->min, &d->max, r);
    if (!long_rows && one_in(r, 8)) d->input_pixel_stride = 1024; /* crowds L1, as many channels would */
    return;
  }
  d->input_zero_point = draw_in_type(type, r);
  d->weight_zero_point = one_in(r, 3) ? draw_in_type(type, r) : type == KERN_TYPE_S8 ? 0 : 128;
  draw_requantize(&p->requantize, type, one_in(r, 2) ? outputs : 0, r);
}

static void draw_pointwise(problem *p, rng *r) {
  kern_pointwise_desc *d = &p->pointwise;
  p->n = random_between(r, 1, 20);
  d->input_channels = random_between(r, 1, 40);
  d->output_channels = draw_channels(r) + (one_in(r, 4) ? 64 : 0);
  d->input_pixel_stride = draw_pixel_stride(d->input_channels, r);
  d->output_pixel_stride = draw_pixel_stride(d->output_channels, r);
  p->has_residual = one_in(r, 2);
  p->in_place = p->has_residual && one_in(r, 2);
  d->residual_pixel_stride = p->in_place ? d->output_pixel_stride : draw_pixel_stride(d->output_channels, r);
  draw_clamp(&d->clamp, &d->min, &d->max, r);
}

void cases_draw(problem *p, kern_operator op, uint32_t types, size_t index, rng *r) {
  *p = (problem){.op = op, .n = index % 300 + 1, .no_bias = one_in(r, 6)};
  if (op == KERN_OPERATOR_REQUANTIZE) types &= ~KERN_TYPE_BIT(KERN_TYPE_F32);
  kern_type type = (kern_type)random_below(r, 3);
  for (int tries = 0; tries < 64 && !(types & KERN_TYPE_BIT(type)); tries++)
    type = (kern_type)random_below(r, 3);
  switch (op) {
  case KERN_OPERATOR_RMAX:
    break;
  case KERN_OPERATOR_WINDOW:
    p->batch = random_between(r, 1, 4);
    p->shift = random_below(r, 32);
    p->in_place = one_in(r, 3);
    p->hop = p->in_place || one_in(r, 3) ? 0 : random_between(r, 1, (uint32_t)p->n + 9);
    break;
  case KERN_OPERATOR_REQUANTIZE:
    draw_requantize(&p->requantize, type, one_in(r, 2) ? draw_channels(r) : 0, r);
    if (p->requantize.channels) p->n = p->requantize.channels * random_between(r, 1, 12);
    break;
  case KERN_OPERATOR_DWCONV:
    draw_dwconv(p, type, r);
    break;
  case KERN_OPERATOR_POINTWISE:
    draw_pointwise(p, r);
    break;
  }
}

static void scatter_non_finite(const buffer *b, rng *r) {
  static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0f};
  for (uint32_t left = random_between(r, 1, 3); left > 0; left--) {
    const float value = RANDOM_ITEM(r, specials);
    ((float *)b->data)[random_below(r, b->bytes / sizeof(float))] = value;
  }
}

/* Replaces about half the elements with the least or greatest value of their type. */
static void scatter_extremes(const buffer *b, size_t element_size, bool is_signed, rng *r) {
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

static void fill_around_ties(problem *p, rng *r) {
  const kern_requantize_desc *q = &p->requantize;
  for (size_t i = 0; i < p->n; i++) {
    const double scale = q->channels ? q->scales[i % q->channels] : q->scale;
    const double tie = round(((double)random_below(r, 600) - 299.5) / scale);
    const double x = tie + (double)random_below(r, 3) - 1;
    ((int32_t *)p->input.data)[i] =
        one_in(r, 8) ? (int32_t)random_bits(r) : (int32_t)fmax(INT32_MIN, fmin(x, INT32_MAX));
  }
}

void cases_fill(problem *p, rng *r) {
  problem_fill(p, r);
  if (one_in(r, 3))
    for (size_t c = 0; c < p->requantize.channels; c++) ((double *)p->scales.data)[c] = draw_scale(0.002, r);
  if (p->op == KERN_OPERATOR_REQUANTIZE) fill_around_ties(p, r);
  if (p->op == KERN_OPERATOR_RMAX && one_in(r, 2))
    for (size_t i = 0; i < p->n; i++) ((float *)p->input.data)[i] -= 2; /* so that a stray zero would win */

  const layout out = problem_output_layout(p);
  const bool is_signed = p->dwconv.type == KERN_TYPE_S8;
  if (out.is_float) {
    if (one_in(r, 3)) scatter_non_finite(&p->input, r);
    if (p->weights.data && one_in(r, 12)) scatter_non_finite(&p->weights, r);
  } else if (one_in(r, 5)) {
    scatter_extremes(&p->input, p->op == KERN_OPERATOR_REQUANTIZE ? sizeof(int32_t) : out.element_size,
                     is_signed, r);
    scatter_extremes(&p->weights, out.element_size, is_signed, r);
    if (one_in(r, 4)) scatter_extremes(&p->bias, sizeof(int32_t), true, r);
  }
}
