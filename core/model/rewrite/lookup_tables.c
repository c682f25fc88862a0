/* An 8-bit value has 256 possibilities. So any number of elementwise nodes on one tensor, such as the
 * logistic and the product of a swish, are one table. The nodes' own steps fill it, so it holds exactly their
 * results. */
#include "model/operators/elementwise/lookup.h"
#include "model/operators/elementwise/rectifier.h"
#include "model/rewrite/rewrite.h"

enum { MOST_INPUTS = 2 };

/* NULL unless a lookup computes the tensor. */
static const node *lookup_of(const tensor *t) {
  return t->producer && t->producer->kind == &lookup_kind ? t->producer : NULL;
}

/* The one 8-bit tensor that the node's output depends on; or NULL. */
static tensor *only_variable(const node *n) {
  tensor *variable = NULL;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *x = n->inputs[i], *source = lookup_of(x) ? lookup_of(x)->inputs[0] : x;
    if (x->data && element_count(x) == 1) continue;
    if (x->data || !is_quantized(x) || (variable && variable != source)) return NULL;
    variable = source;
  }
  return variable;
}

/* On its own, it has a quicker kernel than a table's. */
static bool is_leaky(const node *n) {
  return n->kind == &rectifier_kind && ((const rectifier_options *)n->options)->slope != 1 &&
         !lookup_of(n->inputs[0]);
}

static bool is_function_of_a_byte(const node *n) {
  return n->kind != &lookup_kind && !is_leaky(n) && is_quantized(output_of(n)) &&
         n->input_count <= MOST_INPUTS && only_variable(n);
}

/* What `x` is for each of the variable's values. */
static kern_status values_of(planner *p, const tensor *x, tensor **values) {
  uint8_t bytes[TABLE_BYTES];
  for (size_t i = 0; i < TABLE_BYTES; i++) bytes[i] = (uint8_t)i;
  const void *data = x->data ? x->data : lookup_of(x) ? lookup_of(x)->inputs[1]->data : bytes;
  return new_constant(p->graph, x, SHAPE(x->data ? 1 : TABLE_BYTES), data, values);
}

static kern_status tabulate(planner *p, const match *m) {
  node *n = node_in(m, ROOT), trial = *n;
  tensor *inputs[MOST_INPUTS], *table = NULL;
  for (size_t i = 0; i < n->input_count; i++) TRY(values_of(p, n->inputs[i], &inputs[i]));
  TRY(new_tensor(p->graph, output_of(n), SHAPE(TABLE_BYTES), &table));
  trial.inputs = inputs;
  trial.outputs = &table;
  TRY(fold_node(p, &trial));
  return turn_into(p->graph, n, &lookup_kind, (tensor *[]){only_variable(n), table}, 2);
}

const rule lookup_tables_rules[] = {
    {NODE(ROOT, .kind_flags = IS_ELEMENTWISE, .holds = is_function_of_a_byte), .apply = tabulate}, {0}};
