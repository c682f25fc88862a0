/* DYNAMIC_QUANTIZE: `batch` rows of `n`. The output is compared as bytes: those of all the scales, and then
 * the rows'. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static void draw(problem *p, const draw_request *request) {
  *p = (problem){p->op, .batch = random_between(request->r, 1, 3), .n = 1 + request->index % 150,
                 .output_type = KERN_TYPE_S8};
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }

static layout output_layout(const problem *p) {
  const size_t bytes = p->batch * (sizeof(kern_row_scale) + p->n);
  return (layout){1, bytes, bytes, 1, false};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch, p->n, 0, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  static const float sizes[] = {1, 1, 100, 0, 1e-20f, 1.5e38f}, offsets[] = {0, 0, 1, -1};
  const float size = RANDOM_ITEM(r, sizes), offset = RANDOM_ITEM(r, offsets);
  for (size_t i = 0; i < p->batch * p->n; i++) ((float *)p->input.data)[i] = (random_unit(r) + offset) * size;
  if (for_checking && one_in(r, 4)) scatter_non_finite(&p->input, r);
}

static kern_row_scale scale_of_row(const problem *p, size_t row) {
  const float *x = (const float *)p->input.data + row * p->n;
  float low = 0, high = 0;
  for (size_t i = 0; i < p->n; i++) {
    if (!isfinite(x[i])) return (kern_row_scale){NAN, 0};
    low = fminf(low, x[i]);
    high = fmaxf(high, x[i]);
  }
  const float span = high - low, above = high / 255, below = low / 255,
              step = isinf(span) ? above - below : span / 255;
  const float scale = fmaxf(step, FLT_MIN), steps = low / scale;
  return (kern_row_scale){scale, -128 - (int32_t)lrintf(steps)};
}

static expectation expect(const problem *p, size_t line, size_t index, float_order order) {
  (void)line, (void)order;
  const size_t size = sizeof(kern_row_scale), element = index - p->batch * size;
  const kern_row_scale s = scale_of_row(p, index < p->batch * size ? index / size : element / p->n);
  if (index < p->batch * size) return (expectation){.value = ((const int8_t *)&s)[index % size]};
  if (isnan(s.scale)) return (expectation){0};
  const float steps = ((const float *)p->input.data)[element] / s.scale;
  return (expectation){.value = clamp_double((double)lrintf(steps) + s.zero_point, INT8_MIN, INT8_MAX)};
}

static void describe(const problem *p, FILE *to) { fprintf(to, "%zux%zu", p->batch, p->n); }

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  kern_row_scale *scales = checked_calloc(p->batch, sizeof *scales);
  const kern_dynamic_quantize_args args = {direct_call(i, sizeof args),
                                           p->batch,
                                           p->n,
                                           p->input.data,
                                           (int8_t *)p->output.data + p->batch * sizeof *scales,
                                           scales};
  kern_kernel_code(i->kernel)->run(&args.call);
  memcpy(p->output.data, scales, p->batch * sizeof *scales);
  free(scales);
  return KERN_OK;
}

DIRECT_KIT(dynamic_quantize, DYNAMIC_QUANTIZE, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
