/* TensorFlow writes a dilated convolution as a plain one on a batch of interleaved images. Here it becomes
 * one node again. */
#include "model/passes/passes.h"
#include "model/tflite_names.h"

static bool is_plain(const window *w) {
  for (size_t axis = 0; axis < 2; axis++)
    if (w->stride[axis] != 1 || w->dilation[axis] != 1 || w->before[axis] != 0 || w->after[axis] != 0)
      return false;
  return true;
}

/* The last node becomes the convolution, so any other readers of the two before it still get their inputs. */
static void fold_into(node *to_space) {
  const node *convolution = to_space->inputs[0]->producer;
  if (convolution == NULL || (convolution->code != OP_CONV_2D && convolution->code != OP_DEPTHWISE_CONV_2D))
    return;
  const node *to_batch = convolution->inputs[0]->producer;
  if (to_batch == NULL || to_batch->code != OP_SPACE_TO_BATCH_ND || !is_plain(&convolution->window)) return;
  if (!has_same_scale(to_batch->inputs[0], to_batch->output) ||
      !has_same_scale(convolution->output, to_space->output))
    return;

  node dilated = *convolution;
  for (size_t axis = 0; axis < 2; axis++) {
    window *w = &dilated.window;
    w->dilation[axis] = to_batch->window.dilation[axis];
    w->before[axis] = to_batch->window.before[axis] - to_space->window.before[axis];
    w->after[axis] = to_batch->window.after[axis] - to_space->window.after[axis];
    if (w->dilation[axis] != to_space->window.dilation[axis] || w->before[axis] < 0 || w->after[axis] < 0)
      return;
  }
  dilated.inputs = to_space->inputs; /* which has room for three */
  dilated.inputs[0] = to_batch->inputs[0];
  for (size_t i = 1; i < convolution->input_count; i++) dilated.inputs[i] = convolution->inputs[i];
  take_over(to_space, &dilated);
}

kern_status fold_dilations(planner *p) {
  const graph *g = p->graph;
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++)
    if (!n->is_dropped && n->code == OP_BATCH_TO_SPACE_ND) fold_into(n);
  return KERN_OK;
}
