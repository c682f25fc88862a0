/* Multiplies into a float layer's weights and bias the factors and shifts that rewrites have given its
 * node. */
#pragma once

#include "model/operators/layer.h"

typedef struct {
  const float *weights; /* outputs x depth, with the input channels last; or if depthwise, depth x outputs */
  const float *bias;    /* or NULL */
  size_t outputs, depth;
  bool is_depthwise;
} float_weights;

static inline bool has_folded_terms(const node *n) {
  return n->inputs[OUTPUT_FACTORS_INPUT] || n->inputs[INPUT_FACTORS_INPUT] || n->inputs[INPUT_SHIFTS_INPUT];
}

/* Replaces the weights and the bias with new ones in `memory`. */
kern_status fold_terms(arena *memory, const node *n, float_weights *w);
