/* Converters interleave a graph's branches. Here each runs in one go, just before the node that needs it, so
 * that its steps are neighbours and can form a chain. Of a node's inputs, the deepest comes first. */
#include "model/passes/passes.h"

/* Only the first few inputs are compared, or a join of thousands would take quadratic time. */
enum { COMPARED_INPUTS = 4 };

static node *unordered_source(const tensor *t) {
  return t && t->producer && !t->producer->is_ordered ? t->producer : NULL;
}

static node *next_source(node *n) {
  while (n->ordered_inputs < n->input_count && !unordered_source(n->inputs[n->ordered_inputs]))
    n->ordered_inputs++;
  node *deepest = NULL;
  for (size_t i = n->ordered_inputs; i < min_size(n->ordered_inputs + COMPARED_INPUTS, n->input_count); i++) {
    node *source = unordered_source(n->inputs[i]);
    if (source && (deepest == NULL || source->depth > deepest->depth)) deepest = source;
  }
  return deepest;
}

/* Depth first, without recursion: each node remembers which one waits for it. */
static void order_up_to(graph *g, node *n) {
  while (n) {
    node *source = next_source(n);
    if (source) {
      source->waiter = n;
      n = source;
    } else {
      n->is_ordered = true;
      g->order[g->order_count++] = n;
      n = n->waiter;
    }
  }
}

kern_status order_by_branches(planner *p) {
  graph *g = p->graph;
  TRY(ARENA_NEW(p->scratch, g->order, g->node_count));
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++)
    for (size_t i = 0; i < n->input_count; i++)
      if (unordered_source(n->inputs[i])) n->depth = max_size(n->depth, n->inputs[i]->producer->depth + 1);
  for (size_t i = 0; i < g->output_count; i++) order_up_to(g, unordered_source(g->outputs[i]));
  return KERN_OK;
}
