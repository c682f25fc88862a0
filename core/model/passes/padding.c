/* Models from PyTorch and Keras pad explicitly wherever SAME would not do. Such a PAD becomes the padding of
 * the convolution after it. */
#include "model/passes/passes.h"
#include "model/tflite_names.h"

/* A PAD's second input has the amounts before and after each of the four axes. */
static bool pads_only_the_image(const node *pad) {
  const tensor *amounts = pad->inputs[1];
  return integer_at(amounts, 0) == 0 && integer_at(amounts, 1) == 0 && integer_at(amounts, 6) == 0 &&
         integer_at(amounts, 7) == 0;
}

kern_status fold_paddings(planner *p) {
  const graph *g = p->graph;
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    if (n->is_dropped || (n->code != OP_CONV_2D && n->code != OP_DEPTHWISE_CONV_2D)) continue;
    const node *pad = n->inputs[0]->producer;
    if (pad == NULL || pad->code != OP_PAD || !pads_only_the_image(pad) || has_no_elements(pad->inputs[0]) ||
        !has_same_scale(pad->inputs[0], pad->output))
      continue;
    for (size_t axis = 0; axis < 2; axis++) {
      n->window.before[axis] += integer_at(pad->inputs[1], 2 + 2 * axis);
      n->window.after[axis] += integer_at(pad->inputs[1], 3 + 2 * axis);
    }
    n->inputs[0] = pad->inputs[0];
  }
  return KERN_OK;
}
