#include "testkit/arithmetic.h"
#include "testkit/draw.h"
#include "testkit/names.h"

#include <math.h>

enum { ASPECT_SCALES, ASPECT_ROUNDING };

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  kern_requantize_desc *q = &p->requantize;
  if (redraws(request, ASPECT_SCALES)) q->channels = one_in(r, 2) ? draw_channels(request) : 0;
  if (redraws(request, ASPECT_ROUNDING) || q->type != request->type)
    draw_requantize(q, request->type, q->channels, r);
  p->n = q->channels ? q->channels * random_between(r, 1, 12) : request->index % 300 + 1;
  if (request->is_large) p->n *= 400000 / p->n + 1;
}

static kern_shape shape(const problem *p) {
  kern_shape s = {
      .op = p->op, .type = p->requantize.type, .output_channels = or_default(p->requantize.channels, 1)};
  add_requantize_to_shape(&p->requantize, &s);
  return s;
}

static layout output_layout(const problem *p) { return (layout){1, p->n, p->n, 1, false}; }
static void allocate(problem *p, placement place) { p->input = buffer_create(p->n * sizeof(int32_t), place); }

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

static void adjust(problem *p, bool for_checking, rng *r) {
  if (!for_checking)
    fill_integers(&p->input, 1 << 19, r);
  else
    fill_around_ties(p, r);
  if (for_checking && one_in(r, 5)) scatter_extremes(&p->input, sizeof(int32_t), true, r);
}

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)row, (void)order;
  return (expectation){.value = requantized(p, ((const int32_t *)p->input.data)[i], i)};
}

static void label(const problem *p, FILE *to) {
  fprintf(to, "%s/%zu", scheme_name(p->requantize.scheme), p->n);
}
static void describe(const problem *p, FILE *to) { fprintf(to, "n %zu", p->n); }

static kern_status create(instance *i) {
  kern_requantizer *op = NULL;
  const kern_status status = kern_requantizer_create(i->ctx, &i->problem->requantize, &op);
  i->op = op;
  i->kernel = kern_requantizer_kernel(op);
  return status;
}

static kern_status run(const instance *i) {
  return kern_requantize(i->op, i->problem->n, i->problem->input.data, i->problem->output.data);
}

static void destroy(void *op) { kern_requantizer_destroy(op); }

const operator_kit requantize_kit = {KERN_OPERATOR_REQUANTIZE,
                                     "requantize",
                                     KERN_TYPE_BIT(KERN_TYPE_S8) | KERN_TYPE_BIT(KERN_TYPE_U8),
                                     .draw = draw,
                                     .shape = shape,
                                     .output_layout = output_layout,
                                     .allocate = allocate,
                                     .expect = expect,
                                     .label = label,
                                     .describe = describe,
                                     .create = create,
                                     .run = run,
                                     .adjust = adjust,
                                     .destroy = destroy};
