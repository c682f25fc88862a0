/* INTEGER_LSTM: `n` cells, with `shift` bits before the point, and clamped to `hop`. The input has both rows
 * of sums, and the residual is the old cells. The first row of the output is the new cells, and the second
 * the bytes, widened.
 *
 * The reference is the formula in real numbers, so it allows for the error of the curves in 16 bits. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"

#include <stdlib.h>

enum { SCALES = 9 };

static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  *p = (problem){p->op, .shift = (uint32_t)random_below(r, 7), .layer.type = KERN_TYPE_S8,
                 .n = 1 + request->index % 70, .output_type = KERN_TYPE_I32};
  p->hop = one_in(r, 2) ? INT16_MAX : random_between(r, 1, INT16_MAX);
  p->requantize = (kern_requantize_desc){.scheme = KERN_REQUANTIZE_TFLITE,
                                         .type = KERN_TYPE_S8,
                                         .channels = SCALES,
                                         .zero_point = draw_in_type(KERN_TYPE_S8, r)};
}

static kern_shape shape(const problem *p) {
  kern_shape s = {p->op, KERN_TYPE_S8, .output_channels = SCALES};
  add_requantize_to_shape(&p->requantize, &s);
  return s;
}

static layout output_layout(const problem *p) { return (layout){2, p->n, p->n, sizeof(int32_t), false}; }

static void allocate(problem *p, placement place) {
  p->input = tensor_create(8, p->n, 0, sizeof(float), place);
  p->residual = tensor_create(1, p->n, 0, sizeof(int32_t), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  double *scales = p->scales.data;
  for (size_t k = 0; k < SCALES - 1; k++) {
    scales[k] = exp2(5.0 * random_unit(r) - 2);
    for (size_t i = 0; i < p->n; i++) {
      const float size = for_checking && one_in(r, 8) ? (one_in(r, 2) ? 0 : 2e9f) : 20000 / (float)scales[k];
      ((float *)p->input.data)[k * p->n + i] = roundf(random_unit(r) * size);
    }
  }
  scales[SCALES - 1] = 0x1p-23 * (1 + 0.5 * random_unit(r));
  for (size_t i = 0; i < p->n; i++) ((int32_t *)p->residual.data)[i] = (int16_t)random_bits(r);
}

static double gate(const problem *p, size_t index, size_t cell) {
  double y = 0;
  for (size_t k = index; k < SCALES - 1; k += 4)
    y = clamp_double(y + ((const float *)p->input.data)[k * p->n + cell] * p->requantize.scales[k], INT16_MIN,
                     INT16_MAX);
  return y / 4096;
}

static double logistic(double x) { return 1 / (1 + exp(-x)); }

static expectation expect(const problem *p, size_t row, size_t i, float_order order) {
  (void)order;
  enum { CELL_ERROR = 40 };
  const double unit = ldexp(1, (int)p->shift - 15);
  const double cell = clamp_double(logistic(gate(p, 1, i)) * ((const int32_t *)p->residual.data)[i] +
                                       logistic(gate(p, 0, i)) * tanh(gate(p, 3, i)) / unit,
                                   -(double)p->hop, (double)p->hop);
  if (row == 0) return (expectation){.value = cell, .tolerance = CELL_ERROR};
  const double steps = 0x1p30 * p->requantize.scales[SCALES - 1],
               y = logistic(gate(p, 2, i)) * tanh(cell * unit) * steps + p->requantize.zero_point;
  return (expectation){.value = clamp_double(y, INT8_MIN, INT8_MAX),
                       .tolerance = 1 + CELL_ERROR * unit * steps};
}

static void describe(const problem *p, FILE *to) {
  fprintf(to, "%zu/bits%u/clamp%zu", p->n, p->shift, p->hop);
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const float *sums = p->input.data;
  int32_t *results = p->output.data;
  int8_t *bytes = checked_calloc(p->n, 1);
  const kern_integer_lstm_args args = {direct_call(i, sizeof args),
                                       p->n,
                                       {sums, sums + 4 * p->n},
                                       ((const direct_kernel *)i->op)->scales,
                                       p->shift,
                                       -(int32_t)p->hop,
                                       (int32_t)p->hop,
                                       p->residual.data,
                                       results,
                                       bytes};
  kern_kernel_code(i->kernel)->run(&args.call);
  for (size_t k = 0; k < p->n; k++) results[p->n + k] = (int32_t)bytes[k];
  free(bytes);
  return KERN_OK;
}

DIRECT_KIT(integer_lstm, INTEGER_LSTM, KERN_TYPE_BIT(KERN_TYPE_S8), describe, describe);
