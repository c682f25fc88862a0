/* Converters write a float swish as the MUL of a tensor and its LOGISTIC. Here it becomes one node. */
#include "model/layers/layers.h"
#include "model/passes/passes.h"
#include "model/tflite_names.h"

#include <math.h>

static const kind swish_kind = {.code = OP_CUSTOM, .lower = lower_swish};

kern_status merge_swishes(planner *p) {
  for (node *n = p->graph->nodes; n < p->graph->nodes + p->graph->node_count; n++) {
    if (n->is_dropped || n->code != OP_MUL || is_quantized(n->output) || n->min != -INFINITY ||
        n->max != INFINITY)
      continue;
    for (size_t i = 0; i < 2 && n->code == OP_MUL; i++) {
      const node *gate = sole_source(n->inputs[i]);
      if (gate == NULL || gate->code != OP_LOGISTIC || gate->inputs[0] != n->inputs[1 - i]) continue;
      take_over(n, gate);
      n->code = OP_CUSTOM;
      n->kind = &swish_kind;
    }
  }
  return KERN_OK;
}
