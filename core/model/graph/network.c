#include "model/graph/network.h"

#include "base/error.h"

kern_status visit_tensors(const network *net, kern_status (*visit)(void *argument, tensor *t),
                          void *argument) {
  for (size_t i = 0; i < net->graph_count; i++) {
    const graph *g = net->graphs[i];
    for (const node *n = g->first; n; n = n->next) {
      for (size_t k = 0; k < n->input_count; k++)
        if (n->inputs[k]) TRY(visit(argument, n->inputs[k]));
      for (size_t k = 0; k < n->output_count; k++) TRY(visit(argument, n->outputs[k]));
    }
    for (size_t k = 0; k < g->output_count; k++) TRY(visit(argument, g->outputs[k]));
  }
  return KERN_OK;
}
