/* STANDARDIZE and RMS_NORM: `batch` rows of `n`. The weights are the scales, and then the shifts. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"

#define EPSILON 1e-3f

static void draw(problem *p, const draw_request *request) {
  *p = (problem){p->op, .batch = random_between(request->r, 1, 9), .n = 1 + request->index % 150};
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }
static layout output_layout(const problem *p) { return (layout){p->batch, p->n, p->n, sizeof(float), true}; }

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch, p->n, 0, sizeof(float), place);
  p->weights = tensor_create(2, p->n, 0, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  static const float sizes[] = {1, 1, 100, 0.01f, 0}, offsets[] = {0, 0, 1, -30};
  for (size_t row = 0; row < p->batch; row++) {
    const float size = RANDOM_ITEM(r, sizes), offset = RANDOM_ITEM(r, offsets);
    for (size_t i = 0; i < p->n; i++)
      ((float *)p->input.data)[row * p->n + i] = (random_unit(r) + offset) * size;
  }
  if (for_checking && one_in(r, 4)) scatter_non_finite(&p->input, r);
}

static expectation expect(const problem *p, size_t row, size_t index, float_order order) {
  (void)order;
  const float *x = (const float *)p->input.data + row * p->n, *scales = p->weights.data,
              *shifts = scales + p->n;
  double mean = 0, magnitude = 0, variance = 0;
  for (size_t i = 0; p->op == KERN_OPERATOR_STANDARDIZE && i < p->n; i++)
    mean += x[i] / (double)p->n, magnitude += fabsf(x[i]) / (double)p->n;
  for (size_t i = 0; i < p->n; i++) variance += pow(x[i] - mean, 2) / (double)p->n;
  const double slope = scales[index] / sqrt(variance + EPSILON), centred = x[index] - mean;
  return (expectation){.value = centred * slope + shifts[index],
                       .tolerance =
                           0x1p-17 * (fabs(slope) * (magnitude + fabs(centred)) + fabsf(shifts[index]))};
}

static void describe(const problem *p, FILE *to) { fprintf(to, "%zux%zu", p->batch, p->n); }

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const float *scales = p->weights.data;
  const kern_standardize_args args = {direct_call(i, sizeof args),
                                      p->batch,
                                      p->n,
                                      p->input.data,
                                      scales,
                                      scales + p->n,
                                      p->output.data,
                                      EPSILON};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(standardize, STANDARDIZE, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
DIRECT_KIT(rms_norm, RMS_NORM, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
