#include "testkit/layer.h"

#include "testkit/draw.h"
#include "testkit/names.h"

#include <math.h>

problem square_dwconv(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride,
                      uint32_t pad) {
  return (problem){.op = KERN_OPERATOR_DWCONV,
                   .batch = 1,
                   .height = side,
                   .width = side,
                   .layer = {.struct_size = sizeof(kern_dwconv_desc),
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

problem square_conv(kern_type type, size_t side, size_t inputs, size_t outputs, uint32_t taps,
                    uint32_t stride, uint32_t pad) {
  problem p = square_dwconv(type, side, inputs, taps, stride, pad);
  p.op = KERN_OPERATOR_CONV;
  p.outputs = outputs;
  return p;
}

static size_t reach(const kern_dwconv_desc *d, bool vertical) {
  return ((vertical ? d->kernel_height : d->kernel_width) - 1) *
             or_default(vertical ? d->dilation_height : d->dilation_width, 1) +
         1;
}

size_t layer_output_side(const problem *p, bool vertical) {
  const kern_dwconv_desc *d = &p->layer;
  const size_t side = vertical ? p->height : p->width,
               stride = or_default(vertical ? d->stride_height : d->stride_width, 1);
  if (d->padding == KERN_PADDING_SAME) return (side + stride - 1) / stride;
  const size_t padded = side + (vertical ? d->pad_top + d->pad_bottom : d->pad_left + d->pad_right);
  return padded < reach(d, vertical) ? 0 : (padded - reach(d, vertical)) / stride + 1;
}

size_t layer_pad_before(const problem *p, bool vertical) {
  const kern_dwconv_desc *d = &p->layer;
  if (d->padding != KERN_PADDING_SAME) return vertical ? d->pad_top : d->pad_left;
  const size_t side = vertical ? p->height : p->width,
               stride = or_default(vertical ? d->stride_height : d->stride_width, 1);
  const size_t needed = (layer_output_side(p, vertical) - 1) * stride + reach(d, vertical);
  return needed > side ? (needed - side) / 2 : 0;
}

layout layer_output_layout(const problem *p, size_t channels) {
  const bool f32 = p->layer.type == KERN_TYPE_F32;
  return (layout){p->batch * layer_output_side(p, true) * layer_output_side(p, false), channels,
                  or_default(p->layer.output_pixel_stride, channels), f32 ? sizeof(float) : 1, f32};
}

window_place layer_window(const problem *p, size_t pixel) {
  const size_t height = or_default(layer_output_side(p, true), 1),
               width = or_default(layer_output_side(p, false), 1);
  return (window_place){p, pixel / width / height,
                        pixel / width % height * or_default(p->layer.stride_height, 1) -
                            layer_pad_before(p, true),
                        pixel % width * or_default(p->layer.stride_width, 1) - layer_pad_before(p, false)};
}

size_t layer_input_at(const window_place *w, size_t ky, size_t kx) {
  const problem *p = w->p;
  const size_t row = w->top + ky * or_default(p->layer.dilation_height, 1),
               column = w->left + kx * or_default(p->layer.dilation_width, 1);
  if (row >= p->height || column >= p->width) return SIZE_MAX;
  return ((w->image * p->height + row) * p->width + column) *
         or_default(p->layer.input_pixel_stride, p->layer.channels);
}

static void draw_taps(kern_dwconv_desc *d, bool is_regular, const draw_request *request) {
  static const uint32_t sides[] = {3, 3, 3, 3, 5, 7};
  rng *r = request->r;
  const uint32_t most = request->is_rare ? 65 : 33;
  d->kernel_height = d->kernel_width =
      request->is_rare && one_in(r, 2) ? random_between(r, 1, 31) : RANDOM_ITEM(r, sides);
  if (is_regular) return;
  d->kernel_height = one_in(r, 2) ? 1 : random_between(r, 1, request->is_rare ? 12 : 9);
  const bool is_long_row = d->kernel_height == 1 && (request->is_rare || one_in(r, 3));
  d->kernel_width = random_between(r, 1, is_long_row ? most : request->is_rare ? 12 : 6);
  if (request->is_rare && one_in(r, 4)) {
    const uint32_t height = d->kernel_width;
    d->kernel_width = d->kernel_height;
    d->kernel_height = height;
  }
}

static void draw_window(kern_dwconv_desc *d, const draw_request *request) {
  rng *r = request->r;
  const bool is_regular = one_in(r, 2);
  if (redraws(request, ASPECT_TAPS)) draw_taps(d, is_regular, request);
  if (redraws(request, ASPECT_STRIDE)) {
    d->stride_height = d->stride_width = random_below(r, 3);
    if (!is_regular && one_in(r, 2)) d->stride_height = random_between(r, 1, 4);
    if (!is_regular && one_in(r, 3)) d->stride_width = random_between(r, 1, 6);
  }
  if (redraws(request, ASPECT_DILATION)) {
    d->dilation_height = d->dilation_width = one_in(r, 4) ? random_between(r, 1, 3) : 0;
    if (!is_regular && one_in(r, 4)) d->dilation_width = random_between(r, 1, request->is_rare ? 16 : 5);
  }
}

static void draw_padding(kern_dwconv_desc *d, rng *r) {
  d->padding = one_in(r, 3) ? KERN_PADDING_SAME : KERN_PADDING_EXPLICIT;
  d->pad_top = d->pad_bottom = d->pad_left = d->pad_right = 0;
  if (d->padding == KERN_PADDING_SAME) return;
  const bool any = one_in(r, 4); /* causal, and wider than the kernel */
  uint32_t *pads[] = {&d->pad_top, &d->pad_bottom, &d->pad_left, &d->pad_right};
  for (size_t i = 0; i < COUNT_OF(pads); i++) {
    const uint32_t half = (i < 2 ? d->kernel_height : d->kernel_width) / 2 *
                          (uint32_t)or_default(i < 2 ? d->dilation_height : d->dilation_width, 1);
    *pads[i] = any ? random_below(r, 2 * half + 3) : one_in(r, 4) ? 0 : half;
  }
}

static void draw_arithmetic(problem *p, kern_type type, rng *r) {
  kern_dwconv_desc *d = &p->layer;
  d->type = type;
  d->clamp = false;
  d->input_zero_point = d->weight_zero_point = 0;
  p->requantize = (kern_requantize_desc){0};
  if (type == KERN_TYPE_F32) {
    draw_clamp(&d->clamp, &d->min, &d->max, r);
    return;
  }
  d->input_zero_point = draw_in_type(type, r);
  d->weight_zero_point = one_in(r, 3) ? draw_in_type(type, r) : type == KERN_TYPE_S8 ? 0 : 128;
  draw_requantize(&p->requantize, type, one_in(r, 2), r);
}

static void draw_activation(problem *p, rng *r) {
  const kern_type type = p->layer.type;
  kern_activation_desc *a = &p->activation;
  *a = (kern_activation_desc){0};
  if (p->layer.clamp || !one_in(r, 4)) return;
  a->kind = one_in(r, 2) ? KERN_ACTIVATION_PRELU : KERN_ACTIVATION_HARD_SWISH;
  if (type == KERN_TYPE_F32) return;
  a->input_scale = 0.06 + 0.05 * random_unit(r);
  a->slope_scale = 0.006 + 0.005 * random_unit(r);
  a->output_scale = one_in(r, 4) ? a->input_scale : 0.06 + 0.05 * random_unit(r);
  a->slope_zero_point = draw_in_type(type, r);
  a->output_zero_point = draw_in_type(type, r);
}

static void draw_image(problem *p, size_t outputs, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  rng *r = request->r;
  d->input_pixel_stride = draw_pixel_stride(d->channels, r);
  d->output_pixel_stride = draw_pixel_stride(outputs, r);
  p->batch = one_in(r, 6) ? 2 : 1;
  const bool long_rows = one_in(r, 6);
  p->height = random_between(r, 1, long_rows ? 3 : 10);
  p->width = random_between(r, 1, long_rows ? 130 : 17);
  if (request->is_large) {
    const double pixels = 1.2e6 / (double)(d->channels > outputs ? d->channels : outputs);
    p->batch = 1;
    p->height += (size_t)sqrt(pixels);
    p->width += (size_t)sqrt(pixels);
  } else if (d->type == KERN_TYPE_F32 && !long_rows && d->channels <= 1024 && one_in(r, 8)) {
    d->input_pixel_stride = 1024; /* maps all pixels to the same L1 sets, as many channels would */
  }
  while (request->is_rare && layer_output_side(p, true) == 0) p->height += 4;
  while (request->is_rare && layer_output_side(p, false) == 0) p->width += 4;
}

void layer_draw(problem *p, size_t output_channels, const draw_request *request) {
  rng *r = request->r;
  draw_window(&p->layer, request);
  if (redraws(request, ASPECT_PADDING)) draw_padding(&p->layer, r);
  if (redraws(request, ASPECT_ARITHMETIC) || p->layer.type != request->type)
    draw_arithmetic(p, request->type, r);
  if (p->requantize.channels) p->requantize.channels = output_channels;
  p->layer.weight_layout = (kern_weight_layout)random_below(r, 2);
  p->no_bias = one_in(r, 6);
  draw_activation(p, r);
  draw_image(p, output_channels, request);
}

static uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }

kern_shape layer_shape_of(const problem *p, size_t output_channels) {
  const kern_dwconv_desc *d = &p->layer;
  const bool same = d->padding == KERN_PADDING_SAME;
  kern_shape s = {.op = p->op,
                  .type = d->type,
                  .input_channels = d->channels,
                  .output_channels = output_channels,
                  .multiplier = p->op == KERN_OPERATOR_DWCONV ? larger(d->multiplier, 1) : 0,
                  .kernel_height = d->kernel_height,
                  .kernel_width = d->kernel_width,
                  .stride_height = larger(d->stride_height, 1),
                  .stride_width = larger(d->stride_width, 1),
                  .dilation_height = larger(d->dilation_height, 1),
                  .dilation_width = larger(d->dilation_width, 1),
                  .max_pad_height = same ? (uint32_t)reach(d, true) / 2 : larger(d->pad_top, d->pad_bottom),
                  .max_pad_width = same ? (uint32_t)reach(d, false) / 2 : larger(d->pad_left, d->pad_right),
                  .input_zero_point = d->input_zero_point,
                  .weight_zero_point = d->weight_zero_point,
                  .finite_weights = true};
  if (d->type != KERN_TYPE_F32) {
    add_requantize_to_shape(&p->requantize, &s);
  } else {
    s.min = d->clamp ? d->min : -INFINITY;
    s.max = d->clamp ? d->max : INFINITY;
  }
  return s;
}

void layer_allocate(problem *p, size_t output_channels, size_t weights_each, placement place) {
  kern_dwconv_desc *d = &p->layer;
  const size_t element = d->type == KERN_TYPE_F32 ? sizeof(float) : 1;
  p->input =
      tensor_create(p->batch * p->height * p->width, d->channels, d->input_pixel_stride, element, place);
  p->weights = tensor_create(weights_each, output_channels, 0, element, place);
  if (!p->no_bias) p->bias = buffer_create(output_channels * sizeof(float), place);
  d->struct_size = sizeof *d;
  d->weights = p->weights.data;
  d->bias = p->bias.data;
  if (p->activation.kind == KERN_ACTIVATION_PRELU)
    p->slopes = buffer_create(output_channels * element, place);
  p->activation.struct_size = sizeof p->activation;
  p->activation.slopes = p->slopes.data;
  d->activation = p->activation.kind ? &p->activation : NULL;
  d->requantize = d->type == KERN_TYPE_F32 ? NULL : &p->requantize;
}

kern_conv_desc conv_desc_of(const problem *p) {
  const kern_dwconv_desc *d = &p->layer;
  return (kern_conv_desc){sizeof(kern_conv_desc),
                          d->type,
                          d->channels,
                          p->outputs,
                          d->kernel_height,
                          d->kernel_width,
                          d->stride_height,
                          d->stride_width,
                          d->dilation_height,
                          d->dilation_width,
                          d->padding,
                          d->pad_top,
                          d->pad_left,
                          d->pad_bottom,
                          d->pad_right,
                          d->weight_layout,
                          d->weights,
                          d->bias,
                          d->input_pixel_stride,
                          d->output_pixel_stride,
                          p->residual_pixel_stride,
                          d->clamp,
                          d->min,
                          d->max,
                          d->input_zero_point,
                          d->weight_zero_point,
                          d->requantize,
                          p->has_residual && d->type != KERN_TYPE_F32 ? &p->sum : NULL,
                          d->activation,
                          d->kernel,
                          p->allows_winograd,
                          p->height,
                          p->width};
}

void layer_label(const problem *p, FILE *to) {
  const kern_dwconv_desc *d = &p->layer;
  fprintf(to, "%s/%zux%zux%zu/%ux%u/s%zu", type_name(d->type), p->height, p->width, d->channels,
          d->kernel_height, d->kernel_width, or_default(d->stride_width, 1));
  if (d->dilation_width > 1) fprintf(to, "/d%u", d->dilation_width);
  if (d->multiplier > 1) fprintf(to, "/m%u", d->multiplier);
  if (p->batch > 1) fprintf(to, "/b%zu", p->batch);
}

void layer_describe(const problem *p, FILE *to) {
  const kern_dwconv_desc *d = &p->layer;
  fprintf(to, "%s %zux%zux%zux%zu, kernel %ux%u, stride %ux%u, dilation %ux%u", type_name(d->type), p->batch,
          p->height, p->width, d->channels, d->kernel_height, d->kernel_width, larger(d->stride_height, 1),
          larger(d->stride_width, 1), larger(d->dilation_height, 1), larger(d->dilation_width, 1));
  if (d->padding == KERN_PADDING_SAME)
    fputs(", padding same", to);
  else
    fprintf(to, ", padding %u,%u,%u,%u", d->pad_top, d->pad_left, d->pad_bottom, d->pad_right);
  if (p->activation.kind) fputs(p->activation.kind == KERN_ACTIVATION_PRELU ? ", prelu" : ", hard-swish", to);
  if (d->input_pixel_stride || d->output_pixel_stride)
    fprintf(to, ", pixel strides %zu and %zu", d->input_pixel_stride, d->output_pixel_stride);
  if (d->type != KERN_TYPE_F32)
    fprintf(to, ", zero points %d and %d", d->input_zero_point, d->weight_zero_point);
}
