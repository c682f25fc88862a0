/* Only a format's expansions make this node, and they check its shapes. */
#include "model/operators/sequence/gru.h"

#include "model/operators/sequence/gates.h"
#include "model/operators/sequence/scan.h"

static kern_status infer(node *n) {
  extents shape = n->inputs[GRU_SUMS]->shape;
  set_size(&shape, 2, last_size(n->inputs[GRU_FIRST_OUTPUT]));
  return set_shape(output_of(n), shape);
}

static tensor *activated(formula *f, const gru_options *o, tensor *x) {
  return o->has_relu ? clamped(f, x, (float_range){0, INFINITY}) : unary_of(f, KERN_FUNCTION_TANH, x);
}

static tensor *next_output(formula *f, const node *n, tensor *sums, tensor *last) {
  const gru_options *o = n->options;
  tensor *weights = n->inputs[GRU_WEIGHTS], *bias = n->inputs[GRU_BIAS];
  if (!o->is_gated) return activated(f, o, fully_connected_of(f, last, weights, bias, sums));
  if (!o->resets_first) return gru_gates_of(f, sums, fully_connected_of(f, last, weights, bias, NULL), last);
  const size_t count = last_dim(last);
  tensor *gates = unary_of(
      f, KERN_FUNCTION_LOGISTIC,
      fully_connected_of(f, last, n->inputs[GRU_GATE_WEIGHTS], NULL, sliced(f, sums, 1, 0, 2 * count)));
  tensor *reset = sliced(f, gates, 1, count, count), *own_sums = sliced(f, sums, 1, 2 * count, count);
  tensor *candidate = activated(f, o, fully_connected_of(f, times(f, reset, last), weights, bias, own_sums));
  tensor *change = minus(f, last, candidate);
  return plus(f, candidate, times(f, sliced(f, gates, 1, 0, count), change));
}

static void take_turn(formula *f, const node *n, tensor *sums, tensor **states) {
  states[0] = next_output(f, n, sums, states[0]);
}

static tensor *decompose(formula *f, const node *n) {
  tensor *state = n->inputs[GRU_FIRST_OUTPUT];
  return scanned(f, n, take_turn, n->inputs[GRU_SUMS], &state, 1);
}

const node_kind gru_kind = {.options_size = sizeof(gru_options),
                            .types = F32_TYPE,
                            .parameters = PARAMETERS_FROM(GRU_GATE_WEIGHTS),
                            .flags = TAKES_OPEN_SIZES,
                            .infer = infer,
                            .decompose = decompose};
