/* What is done to a layer's weights and bias on their way to being packed. Each function leaves its arguments
 * as they are if there is nothing to do, and otherwise points them to copies in `memory`. */
#pragma once

#include "model/operators/layers/layer.h"

/* Dense weights are outputs x depth, with the input channels last, and depthwise ones depth x outputs. The
 * bias may be NULL. */
typedef struct {
  const void *weights, *bias;
  size_t outputs, depth;
  bool is_depthwise;
} layer_weights;

static inline size_t weight_index(const layer_weights *w, size_t output, size_t tap) {
  return w->is_depthwise ? tap * w->outputs + output : output * w->depth + tap;
}

/* scale_shift.c: floats take in the node's factors and shifts. */
static inline bool has_scale_shift(const node *n) {
  return n->inputs[OUTPUT_FACTORS_INPUT] || n->inputs[INPUT_FACTORS_INPUT] || n->inputs[INPUT_SHIFTS_INPUT];
}
kern_status apply_scale_shift(arena *memory, const node *n, layer_weights *w);

/* decayed_weights.c: floats that training has decayed to almost nothing become 0. */
kern_status drop_decayed_weights(arena *memory, layer_weights *w);

/* real_bias.c: a bias of floats under 8-bit weights becomes I32. `units` has the real value of one step of
 * each channel's sum, and may grow. */
kern_status quantize_bias(arena *memory, const tensor *weights, layer_weights *w, double *units);
