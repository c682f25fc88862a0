#include "testkit/arithmetic.h"
#include "testkit/draw.h"
#include "testkit/layer.h"

static size_t depth_of(const problem *p) {
  return (size_t)p->layer.kernel_height * p->layer.kernel_width * p->layer.channels;
}

static void draw_sum(kern_residual_desc *sum, kern_type type, rng *r) {
  sum->convolution_scale = 0.06 + 0.05 * random_unit(r);
  sum->residual_scale = one_in(r, 4) ? sum->convolution_scale : 0.06 + 0.05 * random_unit(r);
  sum->sum_scale = one_in(r, 8) ? 1e-5 : 0.1 + 0.05 * random_unit(r);
  sum->residual_zero_point = draw_in_type(type, r);
  sum->min = sum->sum_zero_point = draw_in_type(type, r);
  sum->max = type == KERN_TYPE_S8 ? INT8_MAX : UINT8_MAX;
  sum->clamp = one_in(r, 3);
}

static void draw(problem *p, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  rng *r = request->r;
  if (redraws(request, ASPECT_CHANNELS))
    d->channels = request->is_rare || one_in(r, 4) ? draw_channels(request) : random_between(r, 1, 9);
  if (redraws(request, ASPECT_OUTPUTS)) p->outputs = draw_channels(request) + (one_in(r, 5) ? 64 : 0);
  layer_draw(p, p->outputs, request);
  if (redraws(request, ASPECT_TAPS) && one_in(r, 3)) { /* the commonest layer of all */
    d->kernel_height = d->kernel_width = 1;
    d->pad_top = d->pad_left = d->pad_bottom = d->pad_right = 0;
    if (redraws(request, ASPECT_STRIDE) && !one_in(r, 4)) d->stride_height = d->stride_width = 1;
  }
  if (request->is_large) p->height = p->height / 8 + d->kernel_height;
  p->has_residual = one_in(r, 3);
  p->in_place = p->has_residual && one_in(r, 2);
  p->residual_pixel_stride = p->in_place ? d->output_pixel_stride : draw_pixel_stride(p->outputs, r);
  if (d->type != KERN_TYPE_F32) draw_sum(&p->sum, d->type, r);
}

static kern_shape shape(const problem *p) { return layer_shape_of(p, p->outputs); }
static layout output_layout(const problem *p) { return layer_output_layout(p, p->outputs); }

static void allocate(problem *p, placement place) {
  const layout out = output_layout(p);
  layer_allocate(p, p->outputs, depth_of(p), place);
  if (p->has_residual)
    p->residual = tensor_create(out.rows, out.length, p->residual_pixel_stride, out.element_size, place);
  p->sum.struct_size = sizeof p->sum;
}

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  const kern_dwconv_desc *d = &p->layer;
  const window_place window = layer_window(p, pixel);
  const size_t taps = (size_t)d->kernel_height * d->kernel_width;
  product_sum s = start_layer_sum(p, c, order);
  for (size_t ky = 0, tap = 0; ky < d->kernel_height; ky++)
    for (size_t kx = 0; kx < d->kernel_width; kx++, tap++) {
      const size_t at = layer_input_at(&window, ky, kx);
      for (size_t k = 0; k < d->channels; k++) {
        const size_t weight =
            c * depth_of(p) + (d->weight_layout == KERN_WEIGHTS_CHW ? k * taps + tap : tap * d->channels + k);
        add_product(&s, at == SIZE_MAX ? 0 : element_at(p->input.data, d->type, at + k) - d->input_zero_point,
                    element_at(d->weights, d->type, weight) - d->weight_zero_point, order);
      }
    }
  const expectation direct = finish_layer_sum(p, s, pixel, c, order);
  if (!p->allows_winograd || d->type != KERN_TYPE_F32) return direct;
  /* Inputs and weights are noise from -1 to 1, so the largest sums are near the root of the depth. */
  return (expectation){direct.value,
                       .tolerance = 1e-5 * sqrt((double)depth_of(p)) * (p->activation.kind ? 2 : 1)};
}

static void label(const problem *p, FILE *to) {
  layer_label(p, to);
  fprintf(to, "/to%zu", p->outputs);
}

static void describe(const problem *p, FILE *to) {
  layer_describe(p, to);
  fprintf(to, ", %zu outputs", p->outputs);
}

static kern_status create(instance *i) {
  const kern_conv_desc desc = conv_desc_of(i->problem);
  kern_conv *op = NULL;
  const kern_status status = kern_conv_create(i->ctx, &desc, &op);
  i->op = op;
  i->kernel = kern_conv_kernel(op);
  return status;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  return kern_conv_run(i->op, p->batch, p->height, p->width, p->input.data,
                       p->in_place ? p->output.data : p->residual.data, p->output.data);
}

static void destroy(void *op) { kern_conv_destroy(op); }

static const kern_kernel_info *path(const instance *i, const char **reason) {
  return kern_conv_path(i->op, i->problem->height, i->problem->width, reason);
}

const operator_kit conv_kit = {KERN_OPERATOR_CONV,   "conv",
                               EVERY_TYPE,           .draw = draw,
                               .shape = shape,       .output_layout = output_layout,
                               .allocate = allocate, .adjust = adjust_convolution,
                               .expect = expect,     .label = label,
                               .describe = describe, .multiply_adds = depth_of,
                               .create = create,     .run = run,
                               .destroy = destroy,   .path = path};

/* ---- The same, on the layers that Winograd's kernels take ---- */

static void draw_winograd(problem *p, const draw_request *request) {
  kern_dwconv_desc *d = &p->layer;
  rng *r = request->r;
  d->kernel_height = d->kernel_width = 3;
  d->stride_height = d->stride_width = d->dilation_height = d->dilation_width = 1;
  const bool is_line = request->type == KERN_TYPE_F32 && one_in(r, 2), is_column = one_in(r, 2);
  if (is_line) {
    const uint32_t taps = (uint32_t)random_between(r, 3, one_in(r, 4) ? 16 : 7),
                   dilation = one_in(r, 2) ? 1 : (uint32_t)random_between(r, 2, 4);
    d->kernel_height = is_column ? taps : 1, d->kernel_width = is_column ? 1 : taps;
    d->dilation_height = d->dilation_width = dilation;
    if ((request->kernel_flags & KERN_KERNEL_ANY_WINDOW) &&
        one_in(r, 2)) { /* several lines, with a stride across them */
      *(is_column ? &d->kernel_width : &d->kernel_height) = (uint32_t)random_between(r, 1, 5);
      *(is_column ? &d->stride_width : &d->stride_height) = (uint32_t)random_between(r, 1, 3);
      *(is_column ? &d->dilation_width : &d->dilation_height) = (uint32_t)random_between(r, 1, 2);
    }
  }
  d->channels = one_in(r, 30) ? random_between(r, 200, 300) : draw_channels(request);
  draw_request rest = *request;
  rest.kept |= 1u << ASPECT_CHANNELS | 1u << ASPECT_TAPS | 1u << ASPECT_STRIDE | 1u << ASPECT_DILATION;
  draw(p, &rest);
  if (is_line) *(is_column ? &p->height : &p->width) += random_below(r, 8 * (size_t)d->dilation_height);
  p->allows_winograd = true;
}

/* An infinity or a NaN would reach all outputs of its tiles. */
static void adjust_winograd(problem *p, bool for_checking, rng *r) {
  adjust_convolution(p, for_checking && p->layer.type != KERN_TYPE_F32, r);
}

const operator_kit winograd_kit = {KERN_OPERATOR_WINOGRAD,
                                   "winograd",
                                   EVERY_TYPE,
                                   .draw = draw_winograd,
                                   .shape = shape,
                                   .output_layout = output_layout,
                                   .allocate = allocate,
                                   .adjust = adjust_winograd,
                                   .expect = expect,
                                   .label = label,
                                   .describe = describe,
                                   .multiply_adds = depth_of,
                                   .create = create,
                                   .run = run,
                                   .destroy = destroy,
                                   .path = path};
