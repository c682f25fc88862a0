/* FFT: `batch` rows of `n` values. The weights are the roots. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"

static void draw(problem *p, const draw_request *request) {
  *p = (problem){p->op, .n = (size_t)1 << random_below(request->r, 10)};
  p->is_complex = one_in(request->r, 2);
  p->batch = random_between(request->r, 1, p->n > 32 ? 2 : 35);
}

static kern_shape shape(const problem *p) { return (kern_shape){.op = p->op}; }

static size_t parts_of(const problem *p) { return p->is_complex ? 2 : 1; }

static layout output_layout(const problem *p) {
  const size_t floats = 2 * (p->is_complex ? p->n : p->n / 2 + 1);
  return (layout){p->batch, floats, floats, sizeof(float), true};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch, p->n * parts_of(p), 0, sizeof(float), place);
  p->weights = tensor_create(p->n, 2, 0, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  (void)for_checking, (void)r;
  float *roots = p->weights.data;
  for (size_t k = 0; k < p->n; k++) {
    roots[2 * k] = (float)cos(2 * M_PI * (double)k / (double)p->n);
    roots[2 * k + 1] = (float)-sin(2 * M_PI * (double)k / (double)p->n);
  }
}

static expectation expect(const problem *p, size_t row, size_t index, float_order order) {
  (void)order;
  const float *x = (const float *)p->input.data + row * p->n * parts_of(p);
  double sum = 0, squares = 0;
  for (size_t j = 0; j < p->n; j++, x += parts_of(p)) {
    const float *root = (const float *)p->weights.data + 2 * (j * (index / 2) & (p->n - 1));
    const double real = x[0], imaginary = p->is_complex ? x[1] : 0;
    sum += index % 2 ? real * root[1] + imaginary * root[0] : real * root[0] - imaginary * root[1];
    squares += real * real + imaginary * imaginary;
  }
  return (expectation){.value = sum, .tolerance = 0x1p-21 * log2(2 * (double)p->n) * sqrt(squares)};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%s/%zux%zu", p->is_complex ? "complex" : "real", p->batch, p->n);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const kern_fft_args args = {direct_call(i, sizeof args), p->batch, p->input.data, p->output.data,
                              p->weights.data};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(fft, FFT, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
