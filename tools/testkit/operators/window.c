#include "testkit/arithmetic.h"
#include "testkit/draw.h"

#include <math.h>

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  p->n = request->index % 300 + 1;
  p->batch = random_between(r, 1, 4) + (request->is_large ? 1000000 / p->n : 0);
  if (redraws(request, 0)) p->shift = random_below(r, 32);
  p->in_place = one_in(r, 3);
  p->hop = p->in_place || one_in(r, 3) ? 0 : random_between(r, 1, (uint32_t)p->n + 9);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op, .shift = p->shift}; }
static layout output_layout(const problem *p) {
  return (layout){p->batch, p->n, p->n, sizeof(int16_t), false};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch, p->n, p->hop, sizeof(int16_t), place);
  p->weights = buffer_create(p->n * sizeof(int16_t), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  if (!for_checking || !one_in(r, 5)) return;
  scatter_extremes(&p->input, sizeof(int16_t), true, r);
  scatter_extremes(&p->weights, sizeof(int16_t), true, r);
}

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)order;
  const double sample = ((const int16_t *)p->input.data)[row * or_default(p->hop, p->n) + i];
  const double product = sample * ((const int16_t *)p->weights.data)[i];
  return (expectation){.value = clamp_double(floor(ldexp(product, -(int)p->shift)), INT16_MIN, INT16_MAX)};
}

static void label(const problem *p, FILE *to) { fprintf(to, "%zux%zu/shift%u", p->batch, p->n, p->shift); }

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%zux%zu, hop %zu, shift %u", p->batch, p->n, p->hop, p->shift);
}

static kern_status create(instance *i) {
  i->kernel = kern_window_kernel(i->ctx, i->problem->shift);
  return KERN_OK;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  return kern_window_s16(i->ctx, p->batch, p->n, p->in_place ? p->output.data : p->input.data, p->hop,
                         p->weights.data, p->shift, p->output.data);
}

const operator_kit window_kit = {KERN_OPERATOR_WINDOW, "window",         KERN_TYPE_BIT(KERN_TYPE_F32),
                                 .draw = draw,         .shape = shape,   .output_layout = output_layout,
                                 .allocate = allocate, .expect = expect, .label = label,
                                 .describe = describe, .create = create, .run = run,
                                 .adjust = adjust};
