/* The segment's nodes are copied into a graph of their own, which gets shapes, is rewritten and becomes the
 * plan. */
#include "model/run/segment.h"

#include "base/memory.h"
#include "model/compile/resolve.h"
#include "model/plan/phases.h"
#include "model/rewrite/rewrite.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  planner planner;
  const outline *outline;
  value *values;
  segment *segment;
  size_t touched_end; /* the nodes before this position may have set some value's `planned` */
} builder;

static kern_status add_port(builder *b, port **ports, size_t *count, const tensor *source,
                            const tensor *planned) {
  TRY(arena_append(&b->segment->plan.memory, (void *)ports, count, sizeof **ports));
  (*ports)[*count - 1] = (port){source->id, byte_count(planned), planned->shape, planned->data};
  return KERN_OK;
}

static kern_status copy_tensor(builder *b, const tensor *source, extents shape, tensor **copy) {
  TRY(new_tensor(b->planner.graph, source, shape, copy));
  (*copy)->scales = source->scales;
  (*copy)->data = source->data;
  (*copy)->is_permanent = source->is_permanent;
  return KERN_OK;
}

static kern_status take_as_input(builder *b, const tensor *source) {
  value *v = &b->values[source->id];
  TRY(copy_tensor(b, source, v->shape, &v->planned));
  TRY(add_input(b->planner.graph, v->planned));
  TRY(add_port(b, &b->segment->inputs, &b->segment->input_count, source, v->planned));
  if (has_no_elements(v->planned)) make_empty_constant(v->planned);
  return KERN_OK;
}

/* The segment then serves only while the tensor has the values that it has now. */
static kern_status take_as_constant(builder *b, const tensor *source, tensor **copy) {
  const value *v = &b->values[source->id];
  TRY(copy_tensor(b, source, v->shape, copy));
  TRY(arena_copy(&b->segment->plan.memory, v->data, byte_count(*copy), (void *)&(*copy)->data));
  return add_port(b, &b->segment->conditions, &b->segment->condition_count, source, *copy);
}

static kern_status find_input(builder *b, const tensor *source, bool needs_value, tensor **input) {
  value *v = &b->values[source->id];
  if (v->planned == NULL)
    TRY(source->data                       ? copy_tensor(b, source, source->shape, &v->planned)
        : b->outline->is_known[source->id] ? take_as_constant(b, source, &v->planned)
                                           : take_as_input(b, source));
  *input = v->planned;
  return needs_value && v->planned->data == NULL ? take_as_constant(b, source, input) : KERN_OK;
}

static bool has_value(const builder *b, const tensor *source) {
  const value *v = &b->values[source->id];
  if (source->data || (v->planned && v->planned->data)) return true;
  const bool is_from_before = v->planned == NULL || v->planned->is_input;
  return is_from_before && (v->data || elements_in(&v->shape) == 0);
}

static bool can_be_planned(const builder *b, const node *n) {
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i] && is_parameter(n->kind, i) && !has_value(b, n->inputs[i])) return false;
  return !(n->kind->flags & RUNS_GRAPHS);
}

static kern_status take_node(builder *b, const node *source) {
  node *n = NULL;
  TRY(new_node(b->planner.graph, source, &n));
  for (size_t i = 0; i < n->input_count; i++)
    if (n->inputs[i]) TRY(find_input(b, source->inputs[i], is_parameter(n->kind, i), &n->inputs[i]));
  for (size_t i = 0; i < n->output_count; i++)
    TRY(copy_tensor(b, source->outputs[i], (extents){0}, &n->outputs[i]));
  bool is_needed = true;
  TRY(resolve_node(&b->planner, n, &is_needed));
  if (is_needed) insert_node(b->planner.graph, n, NULL);
  for (size_t i = 0; i < n->output_count; i++) b->values[source->outputs[i]->id].planned = n->outputs[i];
  return KERN_OK;
}

static kern_status give_output(builder *b, const tensor *source) {
  tensor *planned = b->values[source->id].planned;
  TRY(add_output(b->planner.graph, planned));
  return add_port(b, &b->segment->outputs, &b->segment->output_count, source, planned);
}

static kern_status give_outputs(builder *b) {
  const outline *o = b->outline;
  const segment *s = b->segment;
  if (o->graph->index == 0 && s->first == 0 && s->end == o->graph->node_count) {
    for (size_t i = 0; i < o->graph->output_count; i++) TRY(give_output(b, o->graph->outputs[i]));
    return KERN_OK;
  }
  for (size_t position = s->first; position < s->end; position++) {
    const node *n = o->nodes[position];
    for (size_t i = 0; i < n->output_count; i++)
      if (o->last_reader[n->outputs[i]->id] >= s->end) TRY(give_output(b, n->outputs[i]));
  }
  return KERN_OK;
}

static kern_status build(builder *b) {
  const graph *source = b->outline->graph;
  segment *s = b->segment;
  for (size_t i = 0; s->first == 0 && i < source->input_count; i++) TRY(take_as_input(b, source->inputs[i]));
  for (; s->end < source->node_count && can_be_planned(b, b->outline->nodes[s->end]); s->end++) {
    b->touched_end = s->end + 1;
    TRY(take_node(b, b->outline->nodes[s->end]));
  }
  TRY(give_outputs(b));
  TRY(rewrite_graph(&b->planner));
  return make_plan(&b->planner);
}

static void forget(value *values, tensor *const *tensors, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tensors[i]) values[tensors[i]->id].planned = NULL;
}

/* Clearing all values instead would make a graph of many segments take quadratic time. */
static void forget_planned_tensors(const builder *b) {
  forget(b->values, b->outline->graph->inputs, b->segment->first == 0 ? b->outline->graph->input_count : 0);
  for (size_t position = b->segment->first; position < b->touched_end; position++) {
    const node *n = b->outline->nodes[position];
    forget(b->values, n->inputs, n->input_count);
    forget(b->values, n->outputs, n->output_count);
  }
}

kern_status plan_segment(const segment_request *request, segment **made) {
  segment *s = allocate(1, sizeof *s, "a plan");
  if (s == NULL) return KERN_ERROR_MEMORY;
  *s = (segment){{request->settings->ctx, .memory = arena_for_file(request->file_bytes)},
                 request->first,
                 .end = request->first};
  arena scratch = arena_for_file(request->file_bytes);
  graph g = {&scratch, .constants = &scratch};
  builder b = {{request->settings, &g, &s->plan, .scratch = &scratch},
               request->outline,
               request->values,
               .segment = s};
  const kern_status status = build(&b);
  forget_planned_tensors(&b);
  arena_release(&scratch);
  if (status == KERN_OK)
    *made = s;
  else
    destroy_segment(s);
  return status;
}

bool segment_fits(const segment *s, const value *values) {
  for (size_t i = 0; i < s->input_count; i++)
    if (!are_equal(&s->inputs[i].shape, &values[s->inputs[i].id].shape)) return false;
  for (size_t i = 0; i < s->condition_count; i++) {
    const port *c = &s->conditions[i];
    if (!are_equal(&c->shape, &values[c->id].shape) ||
        (c->bytes && memcmp(c->data, values[c->id].data, c->bytes) != 0))
      return false;
  }
  return true;
}

void destroy_segment(segment *s) {
  if (s) plan_release(&s->plan);
  free(s);
}
