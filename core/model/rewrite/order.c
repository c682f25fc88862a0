/* Converters interleave a graph's branches. Here each runs in one go, just before the node that needs it, so
 * that its steps are neighbours and can form a chain. Of a node's inputs, the deepest comes first. */
#include "model/operators/attention/kv_cache.h"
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

/* An output is written in place only if no check follows it, and a cache is too large to be copied again. */
static kern_status order_checks_first(planner *p, visit *all) {
  node **checks = NULL;
  size_t count = 0;
  bool has_cache = false;
  for (node *n = p->graph->first; n; n = n->next) {
    has_cache |= n->kind == &append_kind;
    if (!(n->kind->flags & HAS_CHECK)) continue;
    TRY(ARENA_APPEND(p->scratch, checks, count));
    checks[count - 1] = n;
  }
  for (size_t i = 0; has_cache && i < count; i++)
    order_up_to(p->graph, all, unordered_source(all, output_of(checks[i])));
  return KERN_OK;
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
  TRY(order_checks_first(p, all));
  for (size_t i = 0; i < g->output_count; i++) order_up_to(g, all, unordered_source(all, g->outputs[i]));
  return KERN_OK;
}
