/* ROTARY: `batch` rows of `n`. The weights are the cosines, and the bias is the sines. */
#include "testkit/direct.h"
#include "testkit/draw.h"

#include <math.h>

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  *p = (problem){p->op, .batch = random_between(r, 1, 3), .rotated = 2 + request->index % 40 * 2,
                 .is_interleaved = one_in(r, 2)};
  p->n = p->rotated + (one_in(r, 2) ? 0 : random_below(r, 9));
  p->layer.input_pixel_stride = p->n + random_below(r, 3);
  p->layer.output_pixel_stride = p->n + random_below(r, 3);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }
static layout output_layout(const problem *p) {
  return (layout){p->batch, p->n, p->layer.output_pixel_stride, sizeof(float), true};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch, p->n, p->layer.input_pixel_stride, sizeof(float), place);
  p->weights = tensor_create(p->batch, p->rotated, 0, sizeof(float), place);
  p->bias = tensor_create(1, p->rotated, 0, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  if (for_checking && one_in(r, 4)) scatter_non_finite(&p->input, r);
}

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)order;
  const float *x = (const float *)p->input.data + row * p->layer.input_pixel_stride;
  if (i >= p->rotated) return (expectation){.value = x[i]};
  const size_t distance = p->is_interleaved ? 1 : p->rotated / 2;
  const float partner = i / distance % 2 ? x[i - distance] : -x[i + distance],
              straight = x[i] * ((const float *)p->weights.data)[row * p->rotated + i],
              crossed = partner * ((const float *)p->bias.data)[i];
  return (expectation){.value = (float)(straight + crossed)};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%zux%zu/%zu%s", p->batch, p->n, p->rotated, p->is_interleaved ? "/interleaved" : "");
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const kern_rotary_args args = {direct_call(i, sizeof args),
                                 p->batch,
                                 p->n,
                                 p->rotated,
                                 p->input.data,
                                 p->weights.data,
                                 p->bias.data,
                                 p->output.data,
                                 p->layer.input_pixel_stride,
                                 p->rotated,
                                 0,
                                 p->layer.output_pixel_stride,
                                 p->is_interleaved};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(rotary, ROTARY, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
