/* An 8-bit value has 256 possibilities. So any number of elementwise nodes on one tensor, such as the
 * LOGISTIC and MUL of a swish, are one table. The nodes' own steps fill it, so it holds exactly their
 * results. */
#include "model/layers/layers.h"
#include "model/passes/passes.h"
#include "model/tflite_names.h"

static const kind lookup_kind = {.code = OP_CUSTOM, .lower = lower_lookup};

/* The one tensor that the node's output depends on, element by element; or NULL. */
static tensor *only_variable(const node *n) {
  if (n->is_dropped || !(n->kind->flags & IS_ELEMENTWISE) || !is_quantized(n->output)) return NULL;
  tensor *variable = NULL;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *x = n->inputs[i], *source = x->table ? x->table_input : x;
    if (x->data && element_count(x) == 1) continue;
    if (x->data || !is_quantized(x) || (variable && variable != source)) return NULL;
    variable = source;
  }
  return variable;
}

/* What `x` is for each of the variable's values. */
static kern_status values_of(planner *p, const tensor *x, tensor **values) {
  TRY(new_tensor(p->scratch, x, (extents){1, {x->data ? 1 : TABLE_BYTES}}, values));
  (*values)->data = x->table ? x->table->data : x->data;
  if ((*values)->data) return KERN_OK;
  uint8_t *bytes = NULL;
  TRY(make_constant(p->scratch, *values, (void *)&bytes));
  for (size_t i = 0; i < TABLE_BYTES; i++) bytes[i] = (uint8_t)i;
  return KERN_OK;
}

static kern_status tabulate(planner *p, node *n, tensor *variable) {
  tensor **inputs = NULL;
  TRY(ARENA_NEW(p->scratch, inputs, 2));
  node trial = *n;
  trial.inputs = inputs;
  for (size_t i = 0; i < n->input_count; i++) TRY(values_of(p, n->inputs[i], &inputs[i]));
  TRY(new_tensor(p->scratch, n->output, (extents){1, {TABLE_BYTES}}, &trial.output));
  TRY(fold_node(p, &trial));
  inputs[0] = n->output->table_input = variable;
  inputs[1] = n->output->table = trial.output;
  take_over(n, &(node){.index = n->index,
                       .code = OP_CUSTOM,
                       .kind = &lookup_kind,
                       .input_count = 2,
                       .output_count = 1,
                       .inputs = inputs});
  return KERN_OK;
}

kern_status merge_tables(planner *p) {
  for (node *n = p->graph->nodes; n < p->graph->nodes + p->graph->node_count; n++) {
    tensor *variable = only_variable(n);
    if (variable) TRY(blame(n, tabulate(p, n, variable)));
  }
  return KERN_OK;
}
