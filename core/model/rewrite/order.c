/* Converters interleave a graph's branches. Here each runs in one go, just before the node that needs it, so
 * that its steps are neighbours and can form a chain. Of a node's inputs, the deepest comes first. */
#include "model/rewrite/rewrite.h"

/* Only the first few inputs are compared, or a join of thousands would take quadratic time. */
enum { COMPARED_INPUTS = 4 };

typedef struct {
  size_t depth; /* the nodes on the longest path from an input of the graph */
  node *waiter; /* the node that is to follow once its other inputs are ready */
  size_t ordered_inputs;
  bool is_ordered;
} visit;

/* There is one for each tensor, and a node's is that of its first output. */
static visit *visit_of(visit *all, const node *n) { return &all[output_of(n)->id]; }

static node *unordered_source(visit *all, const tensor *t) {
  return t && t->producer && !visit_of(all, t->producer)->is_ordered ? t->producer : NULL;
}

static node *next_source(visit *all, const node *n) {
  size_t *done = &visit_of(all, n)->ordered_inputs;
  while (*done < n->input_count && !unordered_source(all, n->inputs[*done])) ++*done;
  node *deepest = NULL;
  for (size_t i = *done; i < min_size(*done + COMPARED_INPUTS, n->input_count); i++) {
    node *source = unordered_source(all, n->inputs[i]);
    if (source && (deepest == NULL || visit_of(all, source)->depth > visit_of(all, deepest)->depth))
      deepest = source;
  }
  return deepest;
}

/* Depth first, without recursion: each node remembers which one waits for it. */
static void order_up_to(graph *g, visit *all, node *n) {
  while (n) {
    node *source = next_source(all, n);
    if (source) {
      visit_of(all, source)->waiter = n;
      n = source;
    } else {
      visit_of(all, n)->is_ordered = true;
      move_to_end(g, n);
      n = visit_of(all, n)->waiter;
    }
  }
}

kern_status order_by_branches(planner *p) {
  graph *g = p->graph;
  visit *all = NULL;
  TRY(ARENA_NEW(p->scratch, all, g->tensor_count));
  for (const node *n = g->first; n; n = n->next)
    for (size_t i = 0; i < n->input_count; i++) {
      const node *source = unordered_source(all, n->inputs[i]);
      if (source)
        visit_of(all, n)->depth = max_size(visit_of(all, n)->depth, visit_of(all, source)->depth + 1);
    }
  for (size_t i = 0; i < g->output_count; i++) order_up_to(g, all, unordered_source(all, g->outputs[i]));
  return KERN_OK;
}
