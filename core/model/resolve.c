#include "model/phases.h"
#include "model/tflite_names.h"

#include <stdio.h>

kern_status blame(const node *n, kern_status status) {
  if (status == KERN_OK) return status;
  char cause[512];
  snprintf(cause, sizeof cause, "%s", kern_last_error());
  return FAIL(status, "operator %zu (%s): %s", n->index, tflite_operator_name(n->code).text, cause);
}

static kern_status check_filled(const node *n, const tensor *t) {
  if (!has_no_elements(t) || is_integer(t) || (n->kind->flags & (TAKES_INTEGERS | IS_ELEMENTWISE)))
    return KERN_OK;
  return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it for empty tensors, and \"%s\" is %s", t->name,
              describe_shape(&t->shape).text);
}

static kern_status check_scale(const node *n, const tensor *t) {
  if (!(n->kind->flags & CALCULATES) || !is_quantized(t) || t->scale_count > 1) return KERN_OK;
  if (is_usable_scale(t->q.scale)) return KERN_OK;
  return REFUSE("tensor \"%s\" is %s, so its scale must be a positive number, not %g", t->name,
                type_text(t->type), t->q.scale);
}

static kern_status check_inputs(const node *n) {
  const tensor *first = n->inputs[0];
  if (is_integer(first) && !(n->kind->flags & TAKES_INTEGERS))
    return REFUSE("its input cannot be %s", type_text(first->type));
  if (n->output->type != first->type && !(n->kind->flags & CHANGES_TYPE))
    return REFUSE("its input is %s, but its output is %s", type_text(first->type),
                  type_text(n->output->type));
  for (size_t i = 0; i < n->input_count; i++) {
    const tensor *t = n->inputs[i];
    if (t == NULL) continue;
    TRY(check_filled(n, t));
    if (i >= n->kind->data_inputs) continue;
    if (t->type != first->type)
      return REFUSE("its inputs are %s and %s", type_text(first->type), type_text(t->type));
    TRY(check_scale(n, t));
  }
  return check_scale(n, n->output);
}

static kern_status resolve_node(planner *p, node *n) {
  TRY(check_inputs(n));
  TRY(n->kind->infer(n));
  tensor *y = n->output;
  TRY(check_filled(n, y));
  if (!y->is_known && !has_no_elements(y)) return KERN_OK;
  n->is_dropped = true;
  y->producer = NULL;
  void *nothing = NULL;
  return has_no_elements(y) ? make_constant(p->scratch, y, (void *)&nothing) : fold_node(p, n);
}

kern_status resolve_graph(planner *p) {
  const graph *g = p->graph;
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) TRY(blame(n, resolve_node(p, n)));
  return KERN_OK;
}
