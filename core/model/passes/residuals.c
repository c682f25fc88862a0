/* An ADD after a dense convolution becomes its residual. In floats, so does a PAD that gives the residual
 * more channels. */
#include "model/layers/layers.h"
#include "model/passes/passes.h"
#include "model/tflite_names.h"

#include <math.h>

/* A float sum has one clamp, after the residual. A quantized one is requantized and clamped before it too. */
static bool can_take_residual(const planner *p, const node *n) {
  if (n == NULL || (n->code != OP_CONV_2D && n->code != OP_FULLY_CONNECTED) ||
      n->input_count > RESIDUAL_INPUT)
    return false;
  if (rounds_as_double(p, n)) return false;
  const bool has_groups =
      n->code == OP_CONV_2D && last_dim(n->inputs[0]) != last_dim(n->inputs[WEIGHTS_INPUT]);
  return !has_groups && (is_quantized(n->output) || (n->min == -INFINITY && n->max == INFINITY));
}

static tensor *without_added_channels(tensor *t) {
  const node *pad = t->producer;
  if (pad == NULL || pad->code != OP_PAD || is_quantized(t) || has_no_elements(pad->inputs[0])) return t;
  for (size_t i = 0; i + 1 < element_count(pad->inputs[1]); i++)
    if (integer_at(pad->inputs[1], i) != 0) return t;
  return pad->inputs[0];
}

static kern_status fold_into(planner *p, node *add, const node *convolution, tensor *residual) {
  node merged = *convolution;
  TRY(ARENA_NEW(p->scratch, merged.inputs, CONVOLUTION_INPUTS));
  for (size_t i = 0; i < convolution->input_count; i++) merged.inputs[i] = convolution->inputs[i];
  merged.inputs[RESIDUAL_INPUT] = without_added_channels(residual);
  merged.input_count = CONVOLUTION_INPUTS;
  merged.addend.q = convolution->output->q;
  merged.addend.min = convolution->min;
  merged.addend.max = convolution->max;
  merged.min = add->min;
  merged.max = add->max;
  take_over(add, &merged);
  return KERN_OK;
}

/* A huge scale can leave no room between the bounds. The operator would take them for forgotten. */
static bool has_usable_bounds(const node *add) {
  return bound_in(add->output, add->min) < bound_in(add->output, add->max);
}

kern_status fold_residuals(planner *p) {
  for (node *n = p->graph->nodes; n < p->graph->nodes + p->graph->node_count; n++) {
    if (n->is_dropped || n->code != OP_ADD || !has_same_shape(n->inputs[0], n->inputs[1]) ||
        !has_usable_bounds(n))
      continue;
    const node *first = sole_source(n->inputs[0]), *second = sole_source(n->inputs[1]);
    /* The later of two is usually the main branch, and the other a shortcut. */
    if (can_take_residual(p, second) && !(can_take_residual(p, first) && first > second))
      TRY(fold_into(p, n, second, n->inputs[0]));
    else if (can_take_residual(p, first))
      TRY(fold_into(p, n, first, n->inputs[1]));
  }
  return KERN_OK;
}
