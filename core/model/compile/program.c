/* The nodes are copied into a draft, where they get shapes, expand, are rewritten and decompose. */
#include "model/compile/program.h"

#include "base/memory.h"
#include "model/compile/compact.h"
#include "model/compile/decompose.h"
#include "model/compile/resolve.h"
#include "model/rewrite/rewrite.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  planner planner; /* with the draft */
  const outline *outline;
  value *values;
  program *program;
  size_t touched_end; /* the nodes before this position may have set some value's `compiled` */
  bool has_open_sizes;
} compiler;

static kern_status add_port(compiler *c, port **ports, size_t *count, port added) {
  TRY(arena_append(&c->program->memory, (void *)ports, count, sizeof **ports));
  (*ports)[*count - 1] = added;
  return KERN_OK;
}

/* ---- What comes from before ---- */

static kern_status take_as_input(compiler *c, const tensor *source) {
  value *v = &c->values[source->id];
  extents shape = v->shape;
  c->has_open_sizes |= v->open_axes != 0;
  for (size_t i = 0; i < shape.rank; i++)
    if (v->open_axes >> i & 1 && shape.dims[i] > 1)
      set_size(&shape, i, sym_variable(&c->program->symbols, (int64_t)shape.dims[i]));
  TRY(copy_tensor(c->planner.graph, source, shape, &v->compiled));
  TRY(add_input(c->planner.graph, v->compiled));
  if (has_no_elements(v->compiled)) make_empty_constant(v->compiled);
  return add_port(c, &c->program->inputs, &c->program->input_count, (port){source->id, .shape = shape});
}

static kern_status take_as_variables(compiler *c, const void *data, tensor *t) {
  sym_int *variables = NULL;
  TRY(ARENA_NEW(&c->program->memory, variables, element_count(t)));
  for (size_t i = 0; i < element_count(t); i++)
    variables[i] = sym_variable(&c->program->symbols, integer_in(data, t->type, i));
  t->symbolic = variables;
  return KERN_OK;
}

/* A few integers, such as a count or a shape, become variables. The program is for the very bytes of any
 * other. */
static kern_status take_as_condition(compiler *c, const tensor *source, tensor **copy) {
  const value *v = &c->values[source->id];
  const bool may_vary = !c->outline->is_known[source->id] || c->planner.settings->has_open_axes;
  TRY(copy_tensor(c->planner.graph, source, v->shape, copy));
  tensor *t = *copy;
  c->has_open_sizes |= may_vary;
  if (may_vary && is_integer(t) && !has_no_elements(t) && element_count(t) <= MOST_SYMBOLIC_ELEMENTS)
    TRY(take_as_variables(c, v->data, t));
  else
    TRY(arena_copy(&c->program->memory, v->data, byte_count(t), (void *)&t->data));
  return add_port(c, &c->program->conditions, &c->program->condition_count,
                  (port){source->id, t->shape, t->data, t->symbolic, .bytes = byte_count(t)});
}

/* Arithmetic on shapes then goes on from where the program before left it. */
static bool is_like_a_shape(const compiler *c, const tensor *source) {
  const value *v = &c->values[source->id];
  return c->outline->is_known[source->id] && v->open_axes == 0 &&
         elements_in(&v->shape) <= MOST_SYMBOLIC_ELEMENTS;
}

static kern_status find_input(compiler *c, const tensor *source, bool needs_values, tensor **input) {
  value *v = &c->values[source->id];
  if (v->compiled == NULL)
    TRY(source->data                 ? copy_tensor(c->planner.graph, source, source->shape, &v->compiled)
        : is_like_a_shape(c, source) ? take_as_condition(c, source, &v->compiled)
                                     : take_as_input(c, source));
  *input = v->compiled;
  return needs_values && !can_have_values(v->compiled) ? take_as_condition(c, source, input) : KERN_OK;
}

/* ---- The draft ---- */

static bool can_read(const compiler *c, const tensor *source) {
  const value *v = &c->values[source->id];
  if (source->data || (v->compiled && can_have_values(v->compiled))) return true;
  const bool is_from_before = v->compiled == NULL || v->compiled->is_input;
  return is_from_before && (v->data || elements_in(&v->shape) == 0);
}

static bool can_be_compiled(const compiler *c, const node *n) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && is_parameter(n->kind, i) && !can_read(c, n->inputs[i])) return false;
  return !(n->kind->flags & RUNS_GRAPHS);
}

static kern_status take_node(compiler *c, const node *source) {
  node *n = NULL;
  TRY(new_node(c->planner.graph, source, &n));
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]) TRY(find_input(c, source->inputs[i], is_parameter(n->kind, i), &n->inputs[i]));
  for (size_t i = 0; i < n->output_count; i++)
    TRY(copy_tensor(c->planner.graph, source->outputs[i], (extents){0}, &n->outputs[i]));

  bool is_needed = true;
  TRY(blame(n->origin, resolve_node(&c->planner, n, &is_needed)));
  if (is_needed) insert_node(c->planner.graph, n, NULL);
  for (size_t i = 0; i < n->output_count; i++) c->values[source->outputs[i]->id].compiled = n->outputs[i];
  return KERN_OK;
}

/* A size that is fixed here may be so only by a guard, so all stay open for the programs that follow. */
static kern_status give_output(compiler *c, const tensor *source) {
  tensor *t = c->values[source->id].compiled;
  TRY(add_output(c->planner.graph, t));
  const bool is_open = c->has_open_sizes && !has_whole_numbers(t);
  return add_port(c, &c->program->outputs, &c->program->output_count,
                  (port){source->id, .open_axes = is_open ? ALL_AXES : 0});
}

static kern_status give_outputs(compiler *c) {
  const outline *o = c->outline;
  const program *made = c->program;
  if (o->graph->index == 0 && made->first == 0 && made->end == o->graph->node_count) {
    for (size_t i = 0; i < o->graph->output_count; i++) TRY(give_output(c, o->graph->outputs[i]));
    return KERN_OK;
  }
  for (size_t position = made->first; position < made->end; position++) {
    const node *n = o->nodes[position];
    for (size_t i = 0; i < n->output_count; i++)
      if (o->last_reader[n->outputs[i]->id] >= made->end) TRY(give_output(c, n->outputs[i]));
  }
  return KERN_OK;
}

static kern_status make_draft(compiler *c) {
  const graph *source = c->outline->graph;
  program *made = c->program;
  for (size_t i = 0; made->first == 0 && i < source->input_count; i++)
    TRY(take_as_input(c, source->inputs[i]));
  for (; made->end < source->node_count && can_be_compiled(c, c->outline->nodes[made->end]); made->end++) {
    c->touched_end = made->end + 1;
    TRY(take_node(c, c->outline->nodes[made->end]));
  }
  TRY(give_outputs(c));
  fold_budget *budget = c->planner.budget;
  c->planner.budget = NULL;
  TRY(rewrite_graph(&c->planner));
  c->planner.budget = budget;
  return decompose_graph(&c->planner);
}

static void forget(value *values, tensor *const *tensors, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tensors[i]) values[tensors[i]->id].compiled = NULL;
}

/* Clearing all values instead would make a graph of many programs take quadratic time. */
static void forget_draft(const compiler *c) {
  forget(c->values, c->outline->graph->inputs, c->program->first == 0 ? c->outline->graph->input_count : 0);
  for (size_t position = c->program->first; position < c->touched_end; position++) {
    const node *n = c->outline->nodes[position];
    forget(c->values, n->inputs, n->input_count);
    forget(c->values, n->outputs, n->output_count);
  }
}

kern_status compile_program(const program_request *request, program **made) {
  program *self = allocate(1, sizeof *self, "a program");
  if (self == NULL) return KERN_ERROR_MEMORY;
  arena scratch = arena_for_plans(request->settings);
  *self = (program){scratch,
                    request->first,
                    request->first,
                    {&self->memory, .constants = &self->memory},
                    .symbols = {&self->memory, .scratch = &scratch}};
  graph draft = {&scratch, .constants = &scratch};
  fold_budget budget = budget_for_program(request->settings);
  compiler c = {{request->settings, &draft, .scratch = &scratch, .budget = &budget},
                request->outline,
                request->values,
                .program = self};

  kern_status status = ARENA_NEW(&self->memory, self->store, 1);
  c.planner.store = store_of(self, request->settings);
  if (status == KERN_OK) status = make_draft(&c);
  if (status == KERN_OK) status = compact_graph(&draft, &self->graph);
  if (status == KERN_OK) status = self->symbols.status;
  for (const node *n = self->graph.first; n; n = n->next) {
    self->most_tensors = max_size(self->most_tensors, n->input_count + n->output_count);
    self->most_options = max_size(self->most_options, n->kind->options_size);
  }
  forget_draft(&c);
  arena_release(&scratch);
  self->symbols.scratch = NULL, self->symbols.buckets = NULL;
  if (status == KERN_OK)
    *made = self;
  else
    destroy_program(self);
  return status;
}

/* ---- Other sizes ---- */

static bool take_number(sym_int wanted, int64_t given, int64_t *sizes) {
  if (wanted.symbol) sizes[index_of_symbol(wanted.symbol)] = given;
  return wanted.symbol || wanted.value == given;
}

static bool take_value(const port *wanted, const value *given, int64_t *sizes) {
  bool fits = wanted->shape.rank == given->shape.rank;
  for (size_t i = 0; fits && i < given->shape.rank; i++)
    fits = take_number(size_at(&wanted->shape, i), (int64_t)given->shape.dims[i], sizes);
  if (!fits || wanted->bytes == 0) return fits;
  if (wanted->data) return memcmp(wanted->data, given->data, wanted->bytes) == 0;
  const size_t count = elements_in(&wanted->shape);
  const kern_type type = wanted->bytes == count * sizeof(int64_t) ? KERN_TYPE_I64 : KERN_TYPE_I32;
  for (size_t i = 0; i < count; i++)
    take_number(wanted->symbolic[i], integer_in(given->data, type, i), sizes);
  return true;
}

bool program_fits(const program *self, const value *values, int64_t *sizes) {
  for (size_t i = 0; i < self->input_count + self->condition_count; i++) {
    const port *p = i < self->input_count ? &self->inputs[i] : &self->conditions[i - self->input_count];
    if (!take_value(p, &values[p->id], sizes)) return false;
  }
  return evaluate_symbols(&self->symbols, sizes);
}

void destroy_program(program *self) {
  if (self == NULL) return;
  if (self->store) release_store(self->store);
  arena_release(&self->memory);
  free(self);
}
