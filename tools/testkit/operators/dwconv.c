#include "testkit/arithmetic.h"
#include "testkit/draw.h"
#include "testkit/layer.h"

static size_t outputs_of(const problem *p) { return p->layer.channels * or_default(p->layer.multiplier, 1); }
static size_t taps_of(const problem *p) { return (size_t)p->layer.kernel_height * p->layer.kernel_width; }

static void draw(problem *p, const draw_request *request) {
  static const uint32_t multipliers[] = {2, 2, 3, 4, 8, 16, 33};
  kern_dwconv_desc *d = &p->layer;
  rng *r = request->r;
  if (redraws(request, ASPECT_CHANNELS)) {
    d->multiplier = one_in(r, 6) ? RANDOM_ITEM(r, multipliers) : random_below(r, 2);
    d->channels = or_default(draw_channels(request) / or_default(d->multiplier, 1), 1);
  }
  layer_draw(p, outputs_of(p), request);
}

static kern_shape shape(const problem *p) { return layer_shape_of(p, outputs_of(p)); }
static layout output_layout(const problem *p) { return layer_output_layout(p, outputs_of(p)); }
static void allocate(problem *p, placement place) { layer_allocate(p, outputs_of(p), taps_of(p), place); }

static expectation expect(const problem *p, size_t pixel, size_t c, float_order order) {
  const kern_dwconv_desc *d = &p->layer;
  const window_place window = layer_window(p, pixel);
  const size_t source = c / or_default(d->multiplier, 1);
  product_sum s = start_layer_sum(p, c, order);
  for (size_t ky = 0, tap = 0; ky < d->kernel_height; ky++)
    for (size_t kx = 0; kx < d->kernel_width; kx++, tap++) {
      const size_t at = layer_input_at(&window, ky, kx);
      const size_t weight =
          d->weight_layout == KERN_WEIGHTS_CHW ? c * taps_of(p) + tap : tap * outputs_of(p) + c;
      add_product(&s,
                  at == SIZE_MAX ? 0 : element_at(p->input.data, d->type, at + source) - d->input_zero_point,
                  element_at(d->weights, d->type, weight) - d->weight_zero_point, order);
    }
  return finish_layer_sum(p, s, pixel, c, order);
}

static void describe(const problem *p, FILE *to) {
  layer_describe(p, to);
  if (p->layer.multiplier > 1) fprintf(to, ", multiplier %u", p->layer.multiplier);
}

static kern_status create(instance *i) {
  kern_dwconv *op = NULL;
  const kern_status status = kern_dwconv_create(i->ctx, &i->problem->layer, &op);
  i->op = op;
  i->kernel = kern_dwconv_kernel(op);
  return status;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  return kern_dwconv_run(i->op, p->batch, p->height, p->width, p->input.data, p->output.data);
}

static void destroy(void *op) { kern_dwconv_destroy(op); }

static const kern_kernel_info *path(const instance *i, const char **reason) {
  const problem *p = i->problem;
  return kern_dwconv_path(i->op, p->height, p->width, p->input.data, p->output.data, reason);
}

const operator_kit dwconv_kit = {KERN_OPERATOR_DWCONV,
                                 "dwconv",
                                 EVERY_TYPE,
                                 .draw = draw,
                                 .shape = shape,
                                 .output_layout = output_layout,
                                 .allocate = allocate,
                                 .expect = expect,
                                 .label = layer_label,
                                 .describe = describe,
                                 .create = create,
                                 .run = run,
                                 .adjust = adjust_convolution,
                                 .multiply_adds = taps_of,
                                 .destroy = destroy,
                                 .path = path};
