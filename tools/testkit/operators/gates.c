/* LSTM_GATES and GRU_GATES: `batch` rows of `n` cells. The input is the sums, the weights are the recurrent
 * ones, and the residual is the state. An LSTM's new cells follow its outputs. */
#include "testkit/arithmetic.h"
#include "testkit/direct.h"
#include "testkit/draw.h"

static bool is_lstm(const problem *p) { return p->op == KERN_OPERATOR_LSTM_GATES; }
static size_t gates_of(const problem *p) { return is_lstm(p) ? 4 : 3; }

static void draw(problem *p, const draw_request *request) {
  *p = (problem){p->op, .batch = random_between(request->r, 1, 3), .n = 1 + request->index % 70};
}

static kern_shape shape(const problem *p) {
  return (kern_shape){p->op, .min = p->n % 2 ? -INFINITY : -0.5f, .max = p->n % 3 ? INFINITY : 1};
}

static layout output_layout(const problem *p) {
  return (layout){p->batch * (is_lstm(p) ? 2 : 1), p->n, p->n, sizeof(float), true};
}

static void allocate(problem *p, placement place) {
  p->input = tensor_create(p->batch * gates_of(p), p->n, 0, sizeof(float), place);
  p->weights = tensor_create(p->batch * gates_of(p), p->n, 0, sizeof(float), place);
  p->residual = tensor_create(p->batch, p->n, 0, sizeof(float), place);
}

static void adjust(problem *p, bool for_checking, rng *r) {
  const float size = for_checking && one_in(r, 4) ? 200 : 6;
  for (size_t i = 0; i < p->batch * gates_of(p) * p->n; i++) {
    ((float *)p->input.data)[i] = random_unit(r) * size;
    ((float *)p->weights.data)[i] = random_unit(r) * 2;
  }
  for (size_t i = 0; i < p->batch * p->n; i++) ((float *)p->residual.data)[i] = random_unit(r) * 2;
  if (for_checking && one_in(r, 4)) scatter_non_finite(&p->input, r);
}

static expectation expect(const problem *p, size_t line, size_t i, float_order order) {
  (void)order;
  const size_t row = line % p->batch;
  double own[4] = {0}, recurrent[4] = {0}, gates[4] = {0};
  for (size_t g = 0; g < gates_of(p); g++) {
    own[g] = ((const float *)p->input.data)[(row * gates_of(p) + g) * p->n + i];
    if (!is_lstm(p)) recurrent[g] = ((const float *)p->weights.data)[(row * gates_of(p) + g) * p->n + i];
    gates[g] = (1 + tanh((own[g] + recurrent[g]) / 2)) / 2;
  }
  const double state = ((const float *)p->residual.data)[row * p->n + i],
               cell = clamp_double(gates[1] * state + gates[0] * tanh(own[3]), shape(p).min, shape(p).max),
               fresh = tanh(own[2] + gates[1] * recurrent[2]);
  return (expectation){.value = !is_lstm(p)       ? (1 - gates[0]) * fresh + gates[0] * state
                                : line < p->batch ? gates[2] * tanh(cell)
                                                  : cell,
                       .tolerance = 0x1p-18};
}

static void describe(const problem *p, FILE *to) { fprintf(to, "%zux%zu", p->batch, p->n); }

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  float *output = p->output.data;
  const kern_gates_args args = {direct_call(i, sizeof args),
                                p->batch,
                                p->n,
                                p->input.data,
                                p->residual.data,
                                is_lstm(p) ? NULL : p->weights.data,
                                output,
                                is_lstm(p) ? output + p->batch * p->n : NULL};
  kern_kernel_code(i->kernel)->run(&args.call);
  return KERN_OK;
}

DIRECT_KIT(lstm_gates, LSTM_GATES, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
DIRECT_KIT(gru_gates, GRU_GATES, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
