#include "model/compile/resolve.h"

#include "model/compile/support.h"
#include "model/operators/formula.h"
#include "model/operators/views.h"

static kern_status check_filled(const node *n, const tensor *t) {
  if (!has_no_elements(t) || (n->kind->flags & TAKES_EMPTY)) return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it for empty tensors, and \"%s\" is %s", t->name,
              describe_shape(&t->shape).text);
}

static kern_status resolve(planner *p, node *n, bool *is_needed);

static kern_status add_resolved(const formula *f, const node *description) {
  node *n = NULL;
  bool is_needed = true;
  TRY(new_node(f->graph, description, &n));
  TRY(check_node(n));
  TRY(resolve(f->planner, n, &is_needed));
  if (is_needed) insert_node(f->graph, n, NULL);
  return KERN_OK;
}

/* A segment takes its inputs to come from before it, so no result may be one of those. */
static kern_status expand(planner *p, node *n) {
  formula f = {p->graph, p, add_resolved, n->origin, .name = output_of(n)->name};
  TRY(expand_node(&f, n));
  for (size_t i = 0; i < n->output_count; i++)
    if (n->outputs[i]->is_input) n->outputs[i] = APPLY(&f, PLAIN(identity), n->outputs[i], n->outputs[i]);
  return f.status;
}

static kern_status resolve(planner *p, node *n, bool *is_needed) {
  if (n->kind->expand) return *is_needed = false, expand(p, n);
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && !(is_parameter(n->kind, i) && is_integer(n->inputs[i])))
      TRY(check_filled(n, n->inputs[i]));
  TRY(n->kind->infer(n));
  bool is_empty = true;
  for (size_t i = 0; i < n->output_count; i++) {
    TRY(check_filled(n, n->outputs[i]));
    if (has_no_elements(n->outputs[i])) make_empty_constant(n->outputs[i]);
    is_empty &= has_no_elements(n->outputs[i]);
  }
  const bool is_constant = has_constant_inputs(n) || (n->kind->flags & READS_ONLY_SHAPES);
  *is_needed = !is_empty && !is_constant;
  return is_constant && !is_empty ? fold_node(p, n) : KERN_OK;
}

kern_status resolve_node(planner *p, node *n, bool *is_needed) {
  return blame(n->origin, resolve(p, n, is_needed));
}
