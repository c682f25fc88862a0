#include "testkit/arithmetic.h"
#include "testkit/draw.h"

#include <math.h>

/* A problem with a batch is one of rows, which lie `hop` apart. */
static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  p->n = request->index % 300 + 1 + (request->is_large ? 1200000 : 0);
  if (one_in(r, 2)) return;
  p->n = random_between(r, 1, one_in(r, 2) ? 20 : one_in(r, 8) ? 600 : 140);
  p->batch = random_between(r, 1, 13) + (request->is_large ? 1200000 / p->n : 0);
  p->hop = one_in(r, 2) ? 0 : random_between(r, 1, (uint32_t)p->n + 9);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }
static layout output_layout(const problem *p) {
  return (layout){or_default(p->batch, 1), 1, 1, sizeof(float), true};
}
static void allocate(problem *p, placement place) {
  p->input = tensor_create(or_default(p->batch, 1), p->n, p->hop, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  if (for_checking && one_in(r, 2))
    for (size_t i = 0; i < p->input.bytes / sizeof(float); i++)
      ((float *)p->input.data)[i] -= 2; /* so that a stray zero would win */
  if (for_checking && one_in(r, 3)) scatter_non_finite(&p->input, r);
}

static expectation expect(const problem *p, size_t row, size_t index, float_order order) {
  (void)index, (void)order;
  const float *x = (const float *)p->input.data + row * or_default(p->hop, p->n);
  double max = -INFINITY;
  for (size_t i = 0; i < p->n && !isnan(max); i++)
    if (isnan(x[i]) || x[i] > max) max = x[i];
  return (expectation){.value = max};
}

static void label(const problem *p, FILE *to) {
  if (p->batch) fprintf(to, "%zux", p->batch);
  fprintf(to, "%zu", p->n);
}
static void describe(const problem *p, FILE *to) {
  fprintf(to, "n %zu, rows %zu, stride %zu", p->n, p->batch, p->hop);
}

static kern_status create(instance *i) {
  i->kernel = kern_rmax_kernel(i->ctx);
  return KERN_OK;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  return p->batch ? kern_rmax_rows_f32(i->ctx, p->batch, p->n, p->input.data, p->hop, p->output.data)
                  : kern_rmax_f32(i->ctx, p->n, p->input.data, p->output.data);
}

const operator_kit rmax_kit = {KERN_OPERATOR_RMAX,   "rmax",           KERN_TYPE_BIT(KERN_TYPE_F32),
                               .draw = draw,         .shape = shape,   .output_layout = output_layout,
                               .allocate = allocate, .expect = expect, .label = label,
                               .describe = describe, .create = create, .run = run,
                               .adjust = adjust};
