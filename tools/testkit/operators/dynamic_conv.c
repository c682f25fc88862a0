/* DYNAMIC_CONV. The problem is that of a float convolution of one image, but its input and weights are
 * bytes. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/problem.h"

#include <stdlib.h>

static size_t depth_of(const problem *p) { return kit_of(KERN_OPERATOR_CONV)->multiply_adds(p); }

/* With `repeats_a`, one scale serves all pixels. */
static void draw(problem *p, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  draw_request as_floats = *request;
  as_floats.type = KERN_TYPE_F32;
  kit_of(KERN_OPERATOR_CONV)->draw(p, &as_floats);
  p->batch = 1;
  p->no_bias = false;
  p->hop = random_below(request->r, 256);
  d->weight_layout = KERN_WEIGHTS_HWC;
  p->requantize = (kern_requantize_desc){.scale = 0.01, .channels = p->outputs};
  p->has_7_bit_weights = one_in(request->r, 2);
  p->repeats_a = one_in(request->r, 2);
  if (p->repeats_a) return;
  p->height = d->kernel_height = d->kernel_width = d->stride_height = d->stride_width = 1;
  d->pad_top = d->pad_left = d->pad_bottom = d->pad_right = 0;
  if (one_in(request->r, 8))
    d->channels += one_in(request->r, 2) ? 1400 : 2800; /* a few pixels, or a part of the depth, at a time */
  d->input_pixel_stride = 0;
}

static kern_shape shape(const problem *p) {
  kern_shape s = layer_shape_of(p, p->outputs);
  s.type = KERN_TYPE_S8;
  return s;
}

static layout output_layout(const problem *p) { return layer_output_layout(p, p->outputs); }

static void allocate(problem *p, placement place) {
  kit_of(KERN_OPERATOR_CONV)->allocate(p, place);
  buffer_destroy(&p->input);
  buffer_destroy(&p->weights);
  p->input = tensor_create(p->height * p->width, p->layer.channels, p->layer.input_pixel_stride, 1, place);
  p->weights = tensor_create(p->outputs, depth_of(p), 0, 1, place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  for (size_t c = 0; c < p->outputs; c++) ((double *)p->scales.data)[c] = 0.011 + 0.01 * random_unit(r);
  if (for_checking && one_in(r, 5)) scatter_extremes(&p->weights, 1, true, r);
  int8_t *weights = p->weights.data;
  for (size_t i = 0; p->has_7_bit_weights && i < p->weights.bytes; i++)
    weights[i] = (int8_t)clamp_double(weights[i], -64, 64);
}

static kern_row_scale scale_of_pixel(const problem *p, size_t pixel) {
  const size_t number = p->hop + (p->repeats_a ? 0 : 37 * pixel);
  return (kern_row_scale){1 / (float)(200 + number % 99), (int32_t)(number % 256) - 128};
}

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  const kern_dwconv_desc *d = &p->layer;
  const window_place window = layer_window(p, pixel);
  const kern_row_scale row = scale_of_pixel(p, pixel);
  const int8_t *x = p->input.data, *weights = (const int8_t *)p->weights.data + c * depth_of(p);
  int32_t sum = 0;
  for (size_t tap = 0; tap < (size_t)d->kernel_height * d->kernel_width; tap++, weights += d->channels) {
    const size_t at = layer_input_at(&window, tap / d->kernel_width, tap % d->kernel_width);
    for (size_t k = 0; at != SIZE_MAX && k < d->channels; k++)
      sum += (x[at + k] - row.zero_point) * weights[k];
  }
  const float scale = row.scale * (float)p->requantize.scales[c];
  order = order == ORDER_ANY ? order : ORDER_UNFUSED;
  product_sum s = start_layer_sum(p, c, order);
  add_product(&s, (float)sum, scale, order);
  return finish_layer_sum(p, s, pixel, c, order);
}

static void describe(const problem *p, FILE *to) {
  kit_of(KERN_OPERATOR_CONV)->describe(p, to);
  fputs(p->repeats_a ? ", one scale" : ", a scale for each pixel", to);
  if (p->has_7_bit_weights) fputs(", 7-bit weights", to);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  kern_row_scale *scales = checked_calloc(p->width, sizeof *scales);
  for (size_t x = 0; x < p->width; x++) scales[x] = scale_of_pixel(p, x);
  kern_dynamic_conv_args args = {direct_call(i, sizeof args), .scales = scales, .scale_step = !p->repeats_a};
  const size_t width = layer_output_side(p, false),
               from = or_default(p->layer.input_pixel_stride, p->layer.channels),
               to = output_layout(p).stride,
               residual_stride = or_default(p->residual_pixel_stride, p->outputs);
  const kern_conv_args conv = {sizeof conv,
                               {&args.call.shape->base, args.call.constants, p->input.data, p->height,
                                p->width, p->width * from, from, layer_pad_before(p, true),
                                layer_pad_before(p, false), p->output.data, layer_output_side(p, true), width,
                                width * to, to},
                               0,
                               p->outputs,
                               p->in_place ? p->output.data : p->residual.data,
                               width * residual_stride,
                               residual_stride,
                               p->activation.kind,
                               p->slopes.data,
                               p->outputs};
  args.conv = &conv;
  kern_kernel_code(i->kernel)->run(&args.call);
  free(scales);
  return KERN_OK;
}

DIRECT_KIT_WITH(dynamic_conv, DYNAMIC_CONV, KERN_TYPE_BIT(KERN_TYPE_S8), describe, describe,
                .multiply_adds = depth_of);
