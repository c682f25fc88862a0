#include "testkit/arithmetic.h"
#include "testkit/draw.h"

#include <math.h>

static void draw(problem *p, const draw_request *request) {
  p->n = request->index % 300 + 1 + (request->is_large ? 1200000 : 0);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }
static layout output_layout(const problem *p) { return (void)p, (layout){1, 1, 1, sizeof(float), true}; }
static void allocate(problem *p, placement place) { p->input = buffer_create(p->n * sizeof(float), place); }

static void adjust(problem *p, bool for_checking, rng *r) {
  if (for_checking && one_in(r, 2))
    for (size_t i = 0; i < p->n; i++) ((float *)p->input.data)[i] -= 2; /* so that a stray zero would win */
  if (for_checking && one_in(r, 3)) scatter_non_finite(&p->input, r);
}

static expectation expect(const problem *p, size_t row, size_t index, float_order order) {
  (void)row, (void)index, (void)order;
  const float *x = p->input.data;
  double max = -INFINITY;
  for (size_t i = 0; i < p->n && !isnan(max); i++)
    if (isnan(x[i]) || x[i] > max) max = x[i];
  return (expectation){.value = max};
}

static void label(const problem *p, FILE *to) { fprintf(to, "%zu", p->n); }
static void describe(const problem *p, FILE *to) { fprintf(to, "n %zu", p->n); }

static kern_status create(instance *i) {
  i->kernel = kern_rmax_kernel(i->ctx);
  return KERN_OK;
}

static kern_status run(const instance *i) {
  return kern_rmax_f32(i->ctx, i->problem->n, i->problem->input.data, i->problem->output.data);
}

const operator_kit rmax_kit = {KERN_OPERATOR_RMAX,   "rmax",           KERN_TYPE_BIT(KERN_TYPE_F32),
                               .draw = draw,         .shape = shape,   .output_layout = output_layout,
                               .allocate = allocate, .expect = expect, .label = label,
                               .describe = describe, .create = create, .run = run,
                               .adjust = adjust};
