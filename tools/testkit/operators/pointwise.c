#include "testkit/arithmetic.h"
#include "testkit/draw.h"

#include <math.h>

enum { ASPECT_INPUTS, ASPECT_OUTPUTS, ASPECT_CLAMP };

static void draw(problem *p, const draw_request *request) {
  kern_pointwise_desc *d = &p->pointwise;
  rng *r = request->r;
  if (redraws(request, ASPECT_INPUTS))
    d->input_channels = request->is_rare ? draw_channels(request) : random_between(r, 1, 40);
  if (redraws(request, ASPECT_OUTPUTS)) d->output_channels = draw_channels(request) + (one_in(r, 4) ? 64 : 0);
  if (redraws(request, ASPECT_CLAMP)) draw_clamp(&d->clamp, &d->min, &d->max, r);
  p->n =
      random_between(r, 1, 20) + (request->is_large ? 1200000 / (d->input_channels + d->output_channels) : 0);
  d->input_pixel_stride = draw_pixel_stride(d->input_channels, r);
  d->output_pixel_stride = draw_pixel_stride(d->output_channels, r);
  p->no_bias = one_in(r, 6);
  p->has_residual = one_in(r, 2);
  p->in_place = p->has_residual && one_in(r, 2);
  d->residual_pixel_stride = p->in_place ? d->output_pixel_stride : draw_pixel_stride(d->output_channels, r);
}

static kern_shape shape(const problem *p) {
  const kern_pointwise_desc *d = &p->pointwise;
  return (kern_shape){.op = p->op,
                      .input_channels = d->input_channels,
                      .output_channels = d->output_channels,
                      .min = d->clamp ? d->min : -INFINITY,
                      .max = d->clamp ? d->max : INFINITY};
}

static layout output_layout(const problem *p) {
  const kern_pointwise_desc *d = &p->pointwise;
  return (layout){p->n, d->output_channels, or_default(d->output_pixel_stride, d->output_channels),
                  sizeof(float), true};
}

static void allocate(problem *p, placement place) {
  kern_pointwise_desc *d = &p->pointwise;
  p->input = tensor_create(p->n, d->input_channels, d->input_pixel_stride, sizeof(float), place);
  p->weights = tensor_create(d->output_channels, d->input_channels, 0, sizeof(float), place);
  if (!p->no_bias) p->bias = buffer_create(d->output_channels * sizeof(float), place);
  if (p->has_residual)
    p->residual = tensor_create(p->n, d->output_channels, d->residual_pixel_stride, sizeof(float), place);
  d->struct_size = sizeof *d;
  d->weights = p->weights.data;
  d->bias = p->bias.data;
}

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  const kern_pointwise_desc *d = &p->pointwise;
  const float *input =
      (const float *)p->input.data + pixel * or_default(d->input_pixel_stride, d->input_channels);
  product_sum s = {0};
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

static void label(const problem *p, FILE *to) {
  fprintf(to, "%zux%zu/to%zu", p->n, p->pointwise.input_channels, p->pointwise.output_channels);
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%zu pixels, %zu to %zu channels", p->n, p->pointwise.input_channels,
          p->pointwise.output_channels);
}

static size_t multiply_adds(const problem *p) { return p->pointwise.input_channels; }

static kern_status create(instance *i) {
  kern_pointwise *op = NULL;
  const kern_status status = kern_pointwise_create(i->ctx, &i->problem->pointwise, &op);
  i->op = op;
  i->kernel = kern_pointwise_kernel(op);
  return status;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  return kern_pointwise_run(i->op, p->n, p->input.data, p->in_place ? p->output.data : p->residual.data,
                            p->output.data);
}

static void destroy(void *op) { kern_pointwise_destroy(op); }

static const kern_kernel_info *path(const instance *i, const char **reason) {
  *reason = kern_pointwise_reason(i->op);
  return i->kernel;
}

const operator_kit pointwise_kit = {KERN_OPERATOR_POINTWISE,
                                    "pointwise",
                                    KERN_TYPE_BIT(KERN_TYPE_F32),
                                    .draw = draw,
                                    .shape = shape,
                                    .output_layout = output_layout,
                                    .allocate = allocate,
                                    .expect = expect,
                                    .label = label,
                                    .describe = describe,
                                    .create = create,
                                    .run = run,
                                    .adjust = adjust_convolution,
                                    .multiply_adds = multiply_adds,
                                    .destroy = destroy,
                                    .path = path};
