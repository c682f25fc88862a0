#include "model/graph/graph.h"

#include <string.h>

const node_kind lacking_kind = {.options_size = sizeof(const char *)};

bool has_constant_inputs(const node *n) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && n->inputs[i]->data == NULL) return false;
  return true;
}

kern_status new_tensor(graph *g, const tensor *like, extents shape, tensor **made) {
  tensor *t = NULL;
  TRY(ARENA_NEW(g->memory, t, 1));
  t->name = like->name, t->id = g->tensor_count++, t->type = like->type, t->q = like->q,
  t->is_float16 = like->is_float16;
  *made = t;
  return set_shape(t, shape);
}

kern_status copy_tensor(graph *g, const tensor *source, extents shape, tensor **copy) {
  TRY(new_tensor(g, source, shape, copy));
  (*copy)->scales = source->scales;
  (*copy)->data = source->data;
  (*copy)->is_permanent = source->is_permanent;
  return KERN_OK;
}

kern_status make_constant(graph *g, tensor *t, void *data_pointer) {
  TRY(arena_allocate(g->constants, element_count(t), element_size(t), data_pointer));
  memcpy((void *)&t->data, data_pointer, sizeof t->data);
  return KERN_OK;
}

kern_status set_values(graph *g, tensor *t, const sym_int *values) {
  const size_t count = element_count(t);
  void *data = NULL;
  t->symbolic = NULL;
  for (size_t i = 0; i < count; i++)
    if (simplified(values[i]).symbol)
      return arena_copy(g->constants, values, count * sizeof *values, (void *)&t->symbolic);
  TRY(make_constant(g, t, (void *)&data));
  for (size_t i = 0; i < count; i++) set_whole_number(data, t->type, i, values[i].value);
  return KERN_OK;
}

kern_status set_values_to_shape(graph *g, tensor *t, const extents *shape) {
  sym_int sizes[KERN_MAX_RANK] = {{0}};
  for (size_t i = 0; i < shape->rank; i++) sizes[i] = size_at(shape, i);
  return set_values(g, t, sizes);
}

kern_status pin_values(graph *g, tensor *t) {
  if (t->symbolic == NULL) return KERN_OK;
  for (size_t i = 0; i < element_count(t); i++) pinned(t->symbolic[i]);
  return set_values(g, t, t->symbolic);
}

kern_status pin_what_it_reads(graph *g, const node *n) {
  const bool takes_open_sizes = n->kind->flags & TAKES_OPEN_SIZES;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor *t = n->inputs[i];
    if (t == NULL) continue;
    if (!takes_open_sizes) pin_shape(&t->shape);
    const bool takes_symbols = takes_open_sizes && (is_integer(t) || n->kind->flags & TAKES_SYMBOLIC_FLOATS);
    if (is_parameter(n->kind, i) && !takes_symbols) TRY(pin_values(g, t));
  }
  return KERN_OK;
}

kern_status infer_node(graph *g, node *n) {
  TRY(pin_what_it_reads(g, n));
  return n->kind->infer(n);
}

kern_status new_constant(graph *g, const tensor *like, extents shape, const void *data, tensor **made) {
  TRY(new_tensor(g, like, shape, made));
  return arena_copy(g->constants, data, byte_count(*made), (void *)&(*made)->data);
}

kern_status add_input(graph *g, tensor *t) {
  TRY(ARENA_APPEND(g->memory, g->inputs, g->input_count));
  g->inputs[g->input_count - 1] = t;
  t->is_input = true;
  return KERN_OK;
}

kern_status add_output(graph *g, tensor *t) {
  TRY(ARENA_APPEND(g->memory, g->outputs, g->output_count));
  g->outputs[g->output_count - 1] = t;
  t->readers++;
  return KERN_OK;
}

kern_status new_node(graph *g, const node *description, node **made) {
  const node *d = description;
  struct {
    node node;
    max_align_t options[];
  } *block = NULL;
  const size_t options_size = round_up(d->kind->options_size, sizeof(max_align_t));
  TRY(arena_allocate(g->memory, 1,
                     sizeof *block + options_size + (d->input_count + d->output_count) * sizeof(tensor *),
                     (void *)&block));
  node *n = *made = &block->node;
  *n = *d;
  if (d->origin.label == NULL && d->output_count) n->origin.label = d->outputs[0]->name;
  n->options = block->options;
  n->inputs = (tensor **)((char *)block->options + options_size);
  n->outputs = n->inputs + d->input_count;
  if (d->options) memcpy(n->options, d->options, d->kind->options_size);
  for (size_t i = 0; i < d->input_count; i++) n->inputs[i] = d->inputs[i];
  for (size_t i = 0; i < d->output_count; i++) n->outputs[i] = d->outputs[i];
  return KERN_OK;
}

static void hold_inputs(const node *n) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]) n->inputs[i]->readers++;
}

static void link_node(graph *g, node *n, node *before) {
  n->next = before;
  n->previous = before ? before->previous : g->last;
  *(n->previous ? &n->previous->next : &g->first) = n;
  *(before ? &before->previous : &g->last) = n;
  g->node_count++;
  for (size_t i = 0; i < n->output_count; i++) n->outputs[i]->producer = n;
}

void insert_node(graph *g, node *n, node *before) {
  link_node(g, n, before);
  hold_inputs(n);
}

kern_status add_node(graph *g, const node *description, node *before) {
  node *n = NULL;
  TRY(new_node(g, description, &n));
  insert_node(g, n, before);
  return KERN_OK;
}

static void unlink_node(graph *g, const node *n) {
  *(n->previous ? &n->previous->next : &g->first) = n->next;
  *(n->next ? &n->next->previous : &g->last) = n->previous;
  g->node_count--;
  for (size_t i = 0; i < n->output_count; i++) n->outputs[i]->producer = NULL;
}

void move_to_end(graph *g, node *n) {
  unlink_node(g, n);
  link_node(g, n, NULL);
}

static bool is_unused(const node *n) {
  for (size_t i = 0; i < n->output_count; i++)
    if (n->outputs[i]->readers) return false;
  return n->output_count > 0;
}

/* A chain of unused nodes can be too long for recursion, so those that wait their turn form a list. */
static void release_inputs(graph *g, const node *n) {
  for (node *waiting = NULL;; n = waiting, waiting = waiting->next) {
    for (size_t i = 0; i < n->input_count; i++) {
      tensor *t = n->inputs[i];
      node *source = t && --t->readers == 0 ? t->producer : NULL;
      if (source == NULL || !is_unused(source)) continue;
      unlink_node(g, source);
      source->next = waiting;
      waiting = source;
    }
    if (waiting == NULL) return;
  }
}

void remove_node(graph *g, node *n) {
  unlink_node(g, n);
  release_inputs(g, n);
}

void detach_node(graph *g, node *n) {
  unlink_node(g, n);
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]) n->inputs[i]->readers--;
}

kern_status replace_node(graph *g, node *n, const node *description) {
  const node old = *n;
  node wanted = *description, *made = NULL;
  wanted.outputs = n->outputs;
  wanted.output_count = n->output_count;
  TRY(new_node(g, &wanted, &made));
  *n = *made;
  n->previous = old.previous;
  n->next = old.next;
  hold_inputs(n);
  release_inputs(g, &old);
  return KERN_OK;
}

kern_status turn_into(graph *g, node *n, const node_kind *kind, tensor *const *inputs, size_t count) {
  return replace_node(g, n,
                      &(node){kind, .origin = n->origin, .input_count = count, .inputs = (tensor **)inputs});
}

void replace_input(graph *g, node *n, size_t index, tensor *t) {
  tensor *old = n->inputs[index];
  n->inputs[index] = t;
  t->readers++;
  release_inputs(g, &(node){.input_count = 1, .inputs = &old});
}

void remove_unused_nodes(graph *g) {
  for (const node *kept = NULL;;) {
    node *n = kept ? kept->previous : g->last;
    if (n == NULL) return;
    if (is_unused(n))
      remove_node(g, n);
    else
      kept = n;
  }
}

kern_status blame(node_origin origin, kern_status status) {
  return status == KERN_OK ? status : failed_in(status, "operator %zu (%s)", origin.index, origin.name);
}
