/* TRANSPOSE: `batch` planes of `height` rows and `width` columns, whose elements have `n` bytes. The steps
 * are in `layer`. The output is compared as bytes. */
#include "testkit/direct.h"

static size_t draw_side(rng *r) {
  return one_in(r, 3) ? random_between(r, 1, 5) : random_between(r, 1, one_in(r, 3) ? 300 : 70);
}

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  *p = (problem){p->op, .height = draw_side(r), .output_type = KERN_TYPE_U8};
  p->width = draw_side(r);
  p->batch = random_between(r, 1, 2);
  p->n = (size_t)1 << (one_in(r, 2) ? 2 * random_below(r, 2) : random_below(r, 4));
  p->layer.input_pixel_stride = p->width * p->n + (one_in(r, 4) ? random_below(r, 1100) : 0);
  p->layer.output_pixel_stride = p->height * p->n + (one_in(r, 4) ? random_below(r, 9) : 0);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }

static layout output_layout(const problem *p) {
  return (layout){p->batch * p->width, p->height * p->n, p->layer.output_pixel_stride, 1, false};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch * p->height, p->width * p->n, p->layer.input_pixel_stride, 1, place);
}

static void adjust(problem *p, bool for_checking, rng *r) { (void)p, (void)for_checking, (void)r; }

static expectation expect(const problem *p, size_t line, size_t byte, float_order order) {
  (void)order;
  const size_t row = line / p->width * p->height + byte / p->n, column = line % p->width;
  return (expectation){
      .value =
          ((const uint8_t *)p->input.data)[row * p->layer.input_pixel_stride + column * p->n + byte % p->n]};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%zux%zux%zu of %zu bytes, steps %zu and %zu", p->batch, p->height, p->width, p->n,
          p->layer.input_pixel_stride, p->layer.output_pixel_stride);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const size_t from = p->layer.input_pixel_stride, to = p->layer.output_pixel_stride;
  const kern_transpose_args args = {direct_call(i, sizeof args),
                                    p->n,
                                    p->batch,
                                    p->height,
                                    p->width,
                                    p->input.data,
                                    p->output.data,
                                    from,
                                    to,
                                    p->height * from,
                                    p->width * to};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(transpose, TRANSPOSE, KERN_TYPE_BIT(KERN_TYPE_U8), describe, describe);
