#include "model/compile/decompose.h"

#include "model/compile/resolve.h"
#include "model/operators/formula.h"
#include "model/operators/movement/views.h"

static kern_status decompose(planner *p, node *n);

static kern_status add_decomposed(const formula *f, const node *description) {
  node *n = NULL;
  bool is_needed = true;
  TRY(new_node(f->graph, description, &n));
  TRY(resolve_node(f->planner, n, &is_needed));
  if (!is_needed) return KERN_OK;
  insert_node(f->graph, n, f->before);
  return decompose(f->planner, n);
}

static kern_status decompose(planner *p, node *n) {
  if (n->kind->decompose == NULL) return KERN_OK;
  START_FORMULA(f, formula_for(p, n, add_decomposed));
  f->before = n;
  tensor *result = n->kind->decompose(f, n);
  if (result == NULL) return KERN_OK;
  finish(f, result, output_of(n));
  for (size_t i = 0; i < n->output_count; i++) {
    if (n->outputs[i]->producer == n) n->outputs[i]->producer = NULL; /* it has turned out constant */
    skip_identity(p->graph, n->outputs[i]);
  }
  n->output_count = 0;      /* they are the new nodes' now */
  detach_node(p->graph, n); /* a formula around this one may still read its inputs */
  return KERN_OK;
}

kern_status decompose_graph(planner *p) {
  for (node *n = p->graph->first, *next = NULL; n; n = next) {
    next = n->next;
    TRY(blame(n->origin, decompose(p, n)));
  }
  remove_unused_nodes(p->graph);
  return KERN_OK;
}
