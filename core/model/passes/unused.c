/* Finds out who reads each tensor, and drops the nodes that nobody needs. */
#include "model/passes/passes.h"

void drop_unused_nodes(graph *g) {
  for (size_t i = 0; i < g->node_count; i++) g->nodes[i].output->readers = 0;
  for (size_t i = 0; i < g->output_count; i++) g->outputs[i]->readers++;
  for (size_t i = g->node_count; i-- > 0;) {
    node *n = &g->nodes[i];
    n->is_dropped |= n->output->readers == 0;
    for (size_t k = 0; !n->is_dropped && k < n->input_count; k++)
      if (n->inputs[k]) n->inputs[k]->readers++;
  }
}
