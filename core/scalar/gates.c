/* LSTM_GATES and GRU_GATES, in doubles. */
#include "scalar/scalar.h"

#include <math.h>

static double logistic(double x) { return 1 / (1 + exp(-x)); }

static void lstm_gates(const kern_call *call) {
  const kern_gates_args *a = (const kern_gates_args *)call;
  const kern_shape *s = &call->shape->base;
  const size_t n = a->cells;
  for (size_t i = 0; i < a->rows * n; i++) {
    const float *sums = a->sums + i / n * 4 * n + i % n;
    const double sum = logistic(sums[n]) * a->state[i] + logistic(sums[0]) * tanh((double)sums[3 * n]),
                 cell = sum < s->min   ? s->min
                        : sum > s->max ? s->max
                                       : sum;
    a->new_cells[i] = (float)cell;
    a->output[i] = (float)(logistic(sums[2 * n]) * tanh(cell));
  }
}

static void gru_gates(const kern_call *call) {
  const kern_gates_args *a = (const kern_gates_args *)call;
  const size_t n = a->cells;
  for (size_t i = 0; i < a->rows * n; i++) {
    const float *own = a->sums + i / n * 3 * n + i % n, *recurrent = a->recurrent_sums + (own - a->sums);
    const double fresh = tanh(own[2 * n] + logistic(own[n] + recurrent[n]) * recurrent[2 * n]);
    a->output[i] = (float)(fresh + logistic(own[0] + recurrent[0]) * (a->state[i] - fresh));
  }
}

const kern_kernel scalar_lstm_gates = {sizeof(kern_kernel), "lstm_gates", KERN_OPERATOR_LSTM_GATES, F32_TYPE,
                                       .run = lstm_gates};
const kern_kernel scalar_gru_gates = {sizeof(kern_kernel), "gru_gates", KERN_OPERATOR_GRU_GATES, F32_TYPE,
                                      .run = gru_gates};
