/* The other passes only rewire the graph, and leave what they bypass for this one. */
#include "model/stages.h"

void drop_unused_nodes(graph *g) {
  for (size_t i = 0; i < g->output_count; i++) g->outputs[i]->is_needed = true;
  for (size_t i = g->node_count; i-- > 0;) {
    node *n = &g->nodes[i];
    n->is_dropped |= !n->output->is_needed;
    for (size_t k = 0; !n->is_dropped && k < n->input_count; k++)
      if (n->inputs[k]) n->inputs[k]->is_needed = true;
  }
}
