/* A float activation becomes part of the node before it: a ReLU of any node that clamps, and a PReLU or a
 * hard swish of a convolution. On 8-bit values, tables.c has made it a lookup. */
#include "model/layers/layers.h"
#include "model/passes/passes.h"
#include "model/tflite_names.h"

#include <math.h>

static void fold_clamp(node *relu, const node *source) {
  const float_range bounds = relu_bounds(relu);
  take_over(relu, source);
  relu->min = fminf(fmaxf(source->min, bounds.min), bounds.max);
  relu->max = fminf(fmaxf(source->max, bounds.min), bounds.max);
}

/* Whether it has one constant slope, or one for each channel. */
static bool has_channel_slopes(const node *prelu) {
  const tensor *slopes = prelu->inputs[1];
  return slopes->data && element_count(slopes) == last_dim(slopes) &&
         has_same_shape(prelu->inputs[0], prelu->output);
}

static kern_status fold_slopes(planner *p, node *n, const node *convolution) {
  const float *given = n->code == OP_PRELU ? n->inputs[1]->data : &n->factor;
  const size_t count = n->code == OP_PRELU ? element_count(n->inputs[1]) : 1;
  float *slopes = NULL;
  TRY(ARENA_NEW(p->scratch, slopes, last_dim(n->output)));
  for (size_t c = 0; c < last_dim(n->output); c++) slopes[c] = given[c % count];
  take_over(n, convolution);
  n->activation = KERN_ACTIVATION_PRELU;
  n->slopes = slopes;
  return KERN_OK;
}

static kern_status fold_into(planner *p, node *n, const node *source) {
  if (n->kind->lower == lower_relu && (source->kind->flags & CLAMPS)) fold_clamp(n, source);
  if (!(source->kind->flags & HAS_WEIGHTS) || source->min != -INFINITY || source->max != INFINITY)
    return KERN_OK;
  if (n->code == OP_LEAKY_RELU || (n->code == OP_PRELU && has_channel_slopes(n)))
    return fold_slopes(p, n, source);
  if (n->code == OP_HARD_SWISH) {
    take_over(n, source);
    n->activation = KERN_ACTIVATION_HARD_SWISH;
  }
  return KERN_OK;
}

kern_status fold_activations(planner *p) {
  for (node *n = p->graph->nodes; n < p->graph->nodes + p->graph->node_count; n++) {
    const node *source = n->is_dropped || n->output->type != TYPE_F32 ? NULL : sole_source(n->inputs[0]);
    if (source && source->activation == KERN_ACTIVATION_NONE) TRY(fold_into(p, n, source));
  }
  return KERN_OK;
}
