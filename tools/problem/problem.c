#include "problem.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *type_name(kern_type type) {
  return type == KERN_TYPE_F32 ? "f32" : type == KERN_TYPE_S8 ? "s8" : "u8";
}

const char *scheme_name(kern_requantize_scheme scheme) {
  static const char *const names[] = {"fp32", "precise", "q31", "gemmlowp", "tflite"};
  return names[scheme];
}

const char *operator_name(kern_operator op) {
  static const char *const names[] = {"", "rmax", "window", "requantize", "dwconv", "pointwise"};
  return names[op];
}

static size_t reach(const kern_dwconv_desc *d, bool vertical) {
  return ((vertical ? d->kernel_height : d->kernel_width) - 1) *
             or_default(vertical ? d->dilation_height : d->dilation_width, 1) +
         1;
}

static size_t output_side(const problem *p, bool vertical) {
  const kern_dwconv_desc *d = &p->dwconv;
  const size_t side = vertical ? p->height : p->width,
               stride = or_default(vertical ? d->stride_height : d->stride_width, 1);
  if (d->padding == KERN_PADDING_SAME) return (side + stride - 1) / stride;
  const size_t padded = side + (vertical ? d->pad_top + d->pad_bottom : d->pad_left + d->pad_right);
  return padded < reach(d, vertical) ? 0 : (padded - reach(d, vertical)) / stride + 1;
}

size_t problem_pad_before(const problem *p, bool vertical) {
  const kern_dwconv_desc *d = &p->dwconv;
  if (d->padding != KERN_PADDING_SAME) return vertical ? d->pad_top : d->pad_left;
  const size_t side = vertical ? p->height : p->width,
               stride = or_default(vertical ? d->stride_height : d->stride_width, 1);
  const size_t needed = (output_side(p, vertical) - 1) * stride + reach(d, vertical);
  return needed > side ? (needed - side) / 2 : 0;
}

layout problem_output_layout(const problem *p) {
  const size_t channels = p->dwconv.channels * or_default(p->dwconv.multiplier, 1);
  const bool f32 = p->dwconv.type == KERN_TYPE_F32;
  switch (p->op) {
  case KERN_OPERATOR_RMAX:
    return (layout){1, 1, 1, sizeof(float), true};
  case KERN_OPERATOR_WINDOW:
    return (layout){p->batch, p->n, p->n, sizeof(int16_t), false};
  case KERN_OPERATOR_REQUANTIZE:
    return (layout){1, p->n, p->n, 1, false};
  case KERN_OPERATOR_DWCONV:
    return (layout){p->batch * p->output_height * p->output_width, channels,
                    or_default(p->dwconv.output_pixel_stride, channels), f32 ? sizeof(float) : 1, f32};
  case KERN_OPERATOR_POINTWISE:
    break;
  }
  return (layout){p->n, p->pointwise.output_channels,
                  or_default(p->pointwise.output_pixel_stride, p->pointwise.output_channels), sizeof(float),
                  true};
}

problem square_dwconv(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride,
                      uint32_t pad) {
  return (problem){.op = KERN_OPERATOR_DWCONV,
                   .batch = 1,
                   .height = side,
                   .width = side,
                   .dwconv = {.struct_size = sizeof(kern_dwconv_desc),
                              .type = type,
                              .channels = channels,
                              .kernel_height = taps,
                              .kernel_width = taps,
                              .stride_height = stride,
                              .stride_width = stride,
                              .pad_top = pad,
                              .pad_left = pad,
                              .pad_bottom = pad,
                              .pad_right = pad}};
}

static buffer tensor(size_t rows, size_t length, size_t stride, size_t element_size, placement place) {
  return buffer_create(((rows - 1) * or_default(stride, length) + length) * element_size, place);
}

static bool is_addressable(const problem *p) {
  const kern_dwconv_desc *d = &p->dwconv;
  const double pixels =
      fmax((double)p->height * (double)p->width, (double)p->output_height * (double)p->output_width);
  const double channels = (double)d->channels * (double)or_default(d->multiplier, 1) +
                          (double)p->pointwise.input_channels + (double)p->pointwise.output_channels;
  return fmax(1, (double)p->batch) * fmax(pixels, (double)p->n + (double)p->hop) * fmax(1, channels) <
             (double)(PTRDIFF_MAX / 16) &&
         channels * d->kernel_height * d->kernel_width <= KERN_MAX_WEIGHTS;
}

bool problem_allocate(problem *p, placement place) {
  kern_dwconv_desc *d = &p->dwconv;
  kern_pointwise_desc *pw = &p->pointwise;
  if (p->op == KERN_OPERATOR_DWCONV) {
    p->output_height = output_side(p, true);
    p->output_width = output_side(p, false);
  }
  const layout out = problem_output_layout(p);
  if (!is_addressable(p) || out.rows == 0) return false;
  p->output = tensor(out.rows, out.length, out.stride, out.element_size, place);
  if (p->op == KERN_OPERATOR_DWCONV) {
    p->input =
        tensor(p->batch * p->height * p->width, d->channels, d->input_pixel_stride, out.element_size, place);
    p->weights = tensor((size_t)d->kernel_height * d->kernel_width, out.length, 0, out.element_size, place);
  } else if (p->op == KERN_OPERATOR_POINTWISE) {
    p->input = tensor(p->n, pw->input_channels, pw->input_pixel_stride, sizeof(float), place);
    p->weights = tensor(out.length, pw->input_channels, 0, sizeof(float), place);
    if (p->has_residual)
      p->residual = tensor(p->n, out.length, pw->residual_pixel_stride, sizeof(float), place);
  } else if (p->op == KERN_OPERATOR_WINDOW) {
    p->input = tensor(p->batch, p->n, p->hop, sizeof(int16_t), place);
    p->weights = buffer_create(p->n * sizeof(int16_t), place);
  } else {
    p->input = buffer_create(p->n * sizeof(int32_t), place);
  }
  if (p->op >= KERN_OPERATOR_DWCONV && !p->no_bias)
    p->bias = buffer_create(out.length * sizeof(float), place);
  if (p->requantize.channels) p->scales = buffer_create(p->requantize.channels * sizeof(double), place);

  d->struct_size = sizeof *d;
  pw->struct_size = sizeof *pw;
  p->requantize.struct_size = sizeof p->requantize;
  d->weights = pw->weights = p->weights.data;
  d->bias = pw->bias = p->bias.data;
  d->requantize = out.is_float ? NULL : &p->requantize;
  p->requantize.scales = p->scales.data;
  return true;
}

void problem_destroy(problem *p) {
  buffer *all[] = {&p->input, &p->weights, &p->bias, &p->scales, &p->residual, &p->output};
  for (size_t i = 0; i < COUNT_OF(all); i++) buffer_destroy(all[i]);
}

static void fill_integers(const buffer *b, int32_t magnitude, rng *r) {
  for (size_t i = 0; i < b->bytes / sizeof(int32_t); i++)
    ((int32_t *)b->data)[i] = (int32_t)random_below(r, 2 * (size_t)magnitude) - magnitude;
}

void problem_fill(problem *p, rng *r) {
  const bool is_float = problem_output_layout(p).is_float;
  const buffer *all[] = {&p->input, &p->weights, &p->bias, &p->residual};
  for (size_t b = 0; b < COUNT_OF(all); b++)
    for (size_t i = 0; i < all[b]->bytes / (is_float ? sizeof(float) : 1); i++) {
      if (is_float)
        ((float *)all[b]->data)[i] = random_unit(r);
      else
        ((uint8_t *)all[b]->data)[i] = (uint8_t)random_bits(r);
    }
  if (!is_float) fill_integers(&p->bias, 1 << 13, r);
  if (p->op == KERN_OPERATOR_REQUANTIZE) fill_integers(&p->input, 1 << 19, r);
  for (size_t c = 0; c < p->requantize.channels; c++)
    ((double *)p->scales.data)[c] = p->requantize.scale * (0.75 + 0.25 * random_unit(r));
}

void problem_reset_output(const problem *p) {
  memset(p->output.data, UNTOUCHED_BYTE, p->output.bytes);
  if (!p->in_place) return;
  const layout out = problem_output_layout(p);
  const char *operand = p->op == KERN_OPERATOR_WINDOW ? p->input.data : p->residual.data;
  for (size_t row = 0, at = 0; row < out.rows; row++, at += out.stride * out.element_size)
    memcpy((char *)p->output.data + at, operand + at, out.length * out.element_size);
}

void problem_describe(const problem *p, char *text, size_t capacity) {
  const kern_dwconv_desc *d = &p->dwconv;
  const kern_pointwise_desc *pw = &p->pointwise;
  const kern_requantize_desc *q = &p->requantize;
  int used = 0;
  if (p->op == KERN_OPERATOR_WINDOW)
    used = snprintf(text, capacity, "window %zux%zu, hop %zu, shift %u", p->batch, p->n, p->hop, p->shift);
  else if (p->op == KERN_OPERATOR_DWCONV)
    used = snprintf(text, capacity,
                    "dwconv %s %zux%zux%zux%zu, multiplier %u, kernel %ux%u, stride %ux%u, dilation %ux%u, "
                    "padding %s%u,%u,%u,%u, "
                    "pixel strides %zu and %zu, zero points %d and %d",
                    type_name(d->type), p->batch, p->height, p->width, d->channels, d->multiplier,
                    d->kernel_height, d->kernel_width, d->stride_height, d->stride_width, d->dilation_height,
                    d->dilation_width, d->padding ? "same " : "", d->pad_top, d->pad_left, d->pad_bottom,
                    d->pad_right, d->input_pixel_stride, d->output_pixel_stride, d->input_zero_point,
                    d->weight_zero_point);
  else if (p->op == KERN_OPERATOR_POINTWISE)
    used = snprintf(text, capacity, "pointwise %zu pixels, %zu to %zu channels%s", p->n, pw->input_channels,
                    pw->output_channels, p->has_residual ? ", residual" : "");
  else
    used = snprintf(text, capacity, "%s n %zu", operator_name(p->op), p->n);
  if (q->type != KERN_TYPE_F32 && (size_t)used < capacity)
    used += snprintf(text + used, capacity - (size_t)used, ", %s to %s, scale %g, %zu scales",
                     scheme_name(q->scheme), type_name(q->type), q->scale, q->channels);
  if (p->in_place && (size_t)used < capacity) snprintf(text + used, capacity - (size_t)used, ", in place");
}
