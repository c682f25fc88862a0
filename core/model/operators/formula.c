#include "model/operators/formula.h"

#include "model/operators/elementwise/convert.h"
#include "model/operators/movement/views.h"

/* ---- Where the nodes go ---- */

static kern_status try_decomposing(planner *p, const node *n, bool *is_done) {
  START_FORMULA(f, formula_of_steps(p, n));
  tensor *result = n->kind->decompose(f, n);
  if (result) finish(f, result, output_of(n));
  *is_done = result != NULL;
  return KERN_OK;
}

/* What is packed for folding is needed only meanwhile. */
static kern_status try_decomposing_to_fold(planner *p, const node *n, bool *is_done) {
  weight_store own = {.bytes = 0}, *lasting = p->store;
  p->store = &own;
  const kern_status status = try_decomposing(p, n, is_done);
  p->store = lasting;
  release_store(&own);
  return status;
}

static kern_status add_steps_of(planner *p, const node *n) {
  bool is_done = false;
  if (n->kind->decompose) TRY((p->is_folding ? try_decomposing_to_fold : try_decomposing)(p, n, &is_done));
  return is_done ? KERN_OK : lower_node(p, n);
}

kern_status fold_node(planner *p, const node *n) {
  const bool was_folding = p->is_folding;
  p->is_folding = true;
  const kern_status status = add_steps_of(p, n);
  p->is_folding = was_folding;
  return status;
}

static kern_status add_steps(const formula *f, const node *description) {
  node *n = NULL;
  TRY(new_node(f->graph, description, &n));
  TRY(n->kind->infer(n));
  return (has_constant_inputs(n) ? fold_node : add_steps_of)(f->planner, n);
}

formula formula_of_steps(planner *p, const node *n) { return formula_for(p, n, add_steps); }

static kern_status insert_with_shapes(const formula *f, const node *description) {
  node *n = NULL;
  TRY(new_node(f->graph, description, &n));
  TRY(infer_node(f->graph, n));
  if (has_constant_inputs(n)) return fold_node(f->planner, n);
  insert_node(f->graph, n, f->before);
  return KERN_OK;
}

formula formula_in_front_of(planner *p, node *n) {
  formula f = formula_for(p, n, insert_with_shapes);
  f.before = n;
  return f;
}

static kern_status insert_without_shapes(const formula *f, const node *description) {
  return add_node(f->graph, description, f->before);
}

formula early_formula_in_front_of(graph *g, node *n) {
  return (formula){g, NULL, insert_without_shapes, n->origin, output_of(n)->name, .before = n};
}

/* ---- Nodes and constants ---- */

void abandon(formula *f, kern_status status) {
  f->failure = status;
  longjmp(f->start, 1);
}

tensor *new_temporary(formula *f, const tensor *like, extents shape) {
  tensor *t = NULL;
  MUST(f, new_tensor(f->graph, &(tensor){f->name, .type = like->type, .q = like->q}, shape, &t));
  return t;
}

static void add(formula *f, operation what, tensor *const *inputs, size_t count, tensor **outputs,
                size_t output_count) {
  MUST(f, f->add(f, &(node){what.kind, what.function, (void *)what.options, f->origin, count, output_count,
                            (tensor **)inputs, outputs, .needs_same_bits = f->needs_same_bits}));
}

void apply_for_several(formula *f, operation what, tensor *const *inputs, size_t count, tensor **results,
                       size_t result_count) {
  for (size_t i = 0; i < result_count; i++) results[i] = new_temporary(f, results[i], (extents){0});
  add(f, what, inputs, count, results, result_count);
}

tensor *apply(formula *f, operation what, const tensor *like, tensor *const *inputs, size_t count) {
  tensor *y = (tensor *)like;
  apply_for_several(f, what, inputs, count, &y, 1);
  return y;
}

void finish(formula *f, tensor *result, tensor *y) {
  add(f, is_quantized(result) != is_quantized(y) ? PLAIN(convert) : PLAIN(identity), &result, 1, &y, 1);
}

tensor *constant_of(formula *f, const tensor *like, extents shape, const void *data) {
  tensor *t = new_temporary(f, like, shape);
  MUST(f, arena_copy(f->graph->constants, data, byte_count(t), (void *)&t->data));
  return t;
}

tensor *new_table(formula *f, kern_type type, extents shape, void *data_pointer) {
  tensor *table = new_temporary(f, OF_TYPE(type), shape);
  MUST(f, make_constant(f->graph, table, data_pointer));
  return table;
}

tensor *number_of(formula *f, float value) {
  return constant_of(f, OF_TYPE(KERN_TYPE_F32), (extents){0}, &value);
}

tensor *integer_of(formula *f, int32_t value) {
  return constant_of(f, OF_TYPE(KERN_TYPE_I32), (extents){0}, &value);
}

tensor *list_of(formula *f, const size_t *values, size_t count) {
  sym_int list[2 * KERN_MAX_RANK] = {{0}};
  for (size_t i = 0; i < count; i++) list[i] = fixed((int64_t)values[i]);
  return sym_list_of(f, list, count);
}

static tensor *integers_of(formula *f, extents shape, const sym_int *values) {
  tensor *t = new_temporary(f, OF_TYPE(KERN_TYPE_I64), shape);
  MUST(f, set_values(f->graph, t, values));
  return t;
}

tensor *sym_integer_of(formula *f, sym_int value) { return integers_of(f, (extents){0}, &value); }

tensor *sym_list_of(formula *f, const sym_int *values, size_t count) {
  return integers_of(f, SHAPE(count), values);
}

tensor *list_of_sizes(formula *f, const extents *shape) {
  tensor *t = new_temporary(f, OF_TYPE(KERN_TYPE_I64), SHAPE(shape->rank));
  MUST(f, set_values_to_shape(f->graph, t, shape));
  return t;
}

tensor *truth_of(formula *f, bool value) {
  return constant_of(f, OF_TYPE(KERN_TYPE_BOOL), (extents){0}, &(uint8_t){value});
}
