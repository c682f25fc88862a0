/* The pools. `layer` describes the window, as for a depthwise convolution without weights. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"
#include "testkit/layer.h"

#include <math.h>

static void draw(problem *p, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  if (redraws(request, ASPECT_CHANNELS)) d->channels = draw_channels(request);
  layer_draw(p, d->channels, request);
  d->dilation_height = d->dilation_width = d->pad_top = d->pad_left = d->pad_bottom = d->pad_right = 0;
  p->batch = 1;
  p->activation.kind = KERN_ACTIVATION_NONE;
  if (d->type != KERN_TYPE_F32) p->requantize.channels = 1;
}

static kern_shape shape(const problem *p) {
  kern_shape s = layer_shape_of(p, 1);
  s.weight_zero_point = 0;
  return s;
}

static layout output_layout(const problem *p) { return layer_output_layout(p, p->layer.channels); }

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->height * p->width, p->layer.channels, p->layer.input_pixel_stride,
                           output_layout(p).element_size, place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  if (p->layer.type == KERN_TYPE_F32) {
    fill_floats(&p->input, r);
    if (for_checking && one_in(r, 3)) scatter_non_finite(&p->input, r);
    return;
  }
  fill_bytes(&p->input, r);
  if (one_in(r, 3)) scatter_extremes(&p->input, 1, p->layer.type == KERN_TYPE_S8, r);
  if (!one_in(r, 4))
    *(double *)p->scales.data = (1 + 0.9 * random_unit(r)) / p->layer.kernel_height / p->layer.kernel_width;
}

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  (void)order;
  const window_place window = layer_window(p, pixel);
  double max = -INFINITY, sum = 0, count = 0;
  float in_order = 0;
  for (size_t ky = 0; ky < p->layer.kernel_height; ky++)
    for (size_t kx = 0; kx < p->layer.kernel_width; kx++) {
      const size_t at = layer_input_at(&window, ky, kx);
      if (at == SIZE_MAX) continue;
      const double x = element_at(p->input.data, p->layer.type, at + c);
      max = x > max ? x : max;
      sum += x;
      in_order += (float)x;
      count++;
    }
  const kern_shape s = shape(p);
  const bool is_max = p->op == KERN_OPERATOR_MAX_POOL;
  if (s.type == KERN_TYPE_F32)
    return (expectation){.value =
                             clamp_double(is_max ? max : (float)(in_order / (float)count), s.min, s.max)};
  if (p->op == KERN_OPERATOR_MEAN)
    return (expectation){.value = requantized(p, (int32_t)(sum - count * s.input_zero_point), 0)};
  return (expectation){.value = clamp_double(is_max ? max : round(sum / count), s.output_min, s.output_max)};
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const direct_kernel *k = i->op;
  const size_t from = or_default(p->layer.input_pixel_stride, p->layer.channels),
               to = output_layout(p).stride, width = layer_output_side(p, false);
  kern_kernel_code(i->kernel)->pool(
      &(kern_pool_args){sizeof(kern_pool_args),
                        {&k->shape, k->constants, p->input.data, p->height, p->width, p->width * from, from,
                         layer_pad_before(p, true), layer_pad_before(p, false), p->output.data,
                         layer_output_side(p, true), width, width * to, to}});
  return KERN_OK;
}

#define KIT(name, id, types) DIRECT_KIT(name, id, types, layer_label, layer_describe)

KIT(max_pool, MAX_POOL, EVERY_TYPE);
KIT(average_pool, AVERAGE_POOL, EVERY_TYPE);
KIT(mean, MEAN, EVERY_TYPE & ~KERN_TYPE_BIT(KERN_TYPE_F32));
