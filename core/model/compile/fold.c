#include "model/compile/fold.h"

#include "model/compile/resolve.h"
#include "model/operators/formula.h"
#include "model/rewrite/rewrite.h"

static void mark_permanent(tensor *const *tensors, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tensors[i] && tensors[i]->data) tensors[i]->is_permanent = true;
}

/* NULL unless folding the node has made a large copy of its first input. */
static const tensor *copied_input(const node *folded) {
  const tensor *x = optional_input(folded, 0);
  bool is_copied = x && byte_count(output_of(folded)) >= LARGE_WEIGHTS_BYTES;
  for (size_t i = 0; is_copied && i < folded->output_count; i++)
    is_copied = !overlaps(x->data, byte_count(x), folded->outputs[i]->data, byte_count(folded->outputs[i]));
  return is_copied ? x : NULL;
}

/* It works on a copy, whose outputs an expansion may replace. A node that would take too much stays. */
static kern_status fold_in_place(planner *p, constant_owner *owner, node *n) {
  graph *g = p->graph, unfolded = {g->memory, g->constants, .tensor_count = g->tensor_count};
  node *copy = NULL;
  bool is_needed = false;
  TRY(new_node(g, n, &copy));
  g->constants->is_exhausted = false;
  p->graph = &unfolded;
  const kern_status status = blame(n->origin, resolve_node(p, copy, &is_needed));
  p->graph = g, g->tensor_count = unfolded.tensor_count;

  bool is_folded = status == KERN_OK;
  for (size_t i = 0; i < n->output_count; i++) is_folded &= copy->outputs[i]->data != NULL;
  for (size_t i = 0; i < n->output_count; i++) {
    n->outputs[i]->shape = copy->outputs[i]->shape;
    n->outputs[i]->data = is_folded ? copy->outputs[i]->data : NULL;
  }
  if (!is_folded) return g->constants->is_exhausted ? KERN_OK : status;
  remove_node(g, n);
  if (copied_input(n)) discard_if_spent(owner, copied_input(n));
  return KERN_OK;
}

/* It notes any weights that it has converted. */
static kern_status add_early(const formula *f, const node *description) {
  if (!has_constant_inputs(description)) return add_node(f->graph, description, f->before);
  node *n = NULL;
  TRY(new_node(f->graph, description, &n));
  TRY(n->kind->infer(n));
  TRY(fold_node(f->planner, n));
  if (copied_input(n)) *(const tensor **)f->user_data = copied_input(n);
  return KERN_OK;
}

static kern_status expand_early(planner *p, constant_owner *owner, node *n) {
  planner unlimited = *p;
  unlimited.budget = NULL;
  START_FORMULA(f, formula_for(&unlimited, n, add_early));
  const tensor *converted = NULL;
  f->before = n, f->user_data = (void *)&converted;
  const tensor *result = fuse_dynamic_layer(f, n);
  if (result == NULL) result = n->kind->expand_early(f, n);
  if (result == NULL) return KERN_OK;
  TRY(replace_node(p->graph, n, result->producer));
  remove_node(p->graph, result->producer);
  if (converted) discard_if_spent(owner, converted);
  return KERN_OK;
}

/* A branch or a loop's body may never run. So a node that fails there stays, and fails the run that reaches
 * it. */
static kern_status fold_nodes(planner *p, constant_owner *owner) {
  graph *g = p->graph;
  const bool may_never_run = g != owner->net->graphs[0] && g != owner->net->start;
  for (node *n = g->first, *next = NULL; n; n = next) {
    next = n->next;
    const kern_status status = n->kind->flags & RUNS_GRAPHS ? KERN_OK
                               : has_constant_inputs(n)     ? fold_in_place(p, owner, n)
                               : n->kind->expand_early      ? blame(n->origin, expand_early(p, owner, n))
                                                            : KERN_OK;
    if (!may_never_run || status == KERN_ERROR_MEMORY) TRY(status);
  }
  for (const node *n = g->first; n; n = n->next) mark_permanent(n->inputs, n->input_count);
  mark_permanent(g->outputs, g->output_count);
  return KERN_OK;
}

kern_status fold_constants(plan_settings *settings, constant_owner *owner, graph *g, fold_budget *budget) {
  arena scratch = {.left = g->memory->left};
  const kern_status status = fold_nodes(
      &(planner){settings, g, .scratch = &scratch, .store = &settings->packed_weights, .budget = budget},
      owner);
  arena_release(&scratch);
  return status;
}
