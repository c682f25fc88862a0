/* Binding goes through a program's nodes once. Each infers its shapes, now from plain numbers, and adds its
 * steps. The plan's own passes then lay those out. */
#include "model/run/segment.h"

#include "base/memory.h"
#include "model/plan/phases.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  planner planner;
  const program *program;
  const int64_t *sizes;
  tensor **bound; /* by the ids of the program's tensors */
} binder;

/* Its shape is left to the caller. */
static kern_status bind_tensor(binder *b, const tensor *source, tensor **copy) {
  TRY(ARENA_NEW(b->planner.scratch, *copy, 1));
  memcpy(*copy, source, offsetof(tensor, shape));
  b->bound[source->id] = *copy;
  return KERN_OK;
}

/* Constants are shared with the program, since nothing writes to them. */
static kern_status find_tensor(binder *b, tensor *source, tensor **found) {
  *found = b->bound[source->id] ? b->bound[source->id] : source;
  if ((*found)->symbolic == NULL) return KERN_OK;
  void *data = NULL;
  TRY(bind_tensor(b, source, found));
  (*found)->shape = source->shape;
  TRY(make_constant(b->planner.graph, *found, (void *)&data));
  for (size_t i = 0; i < element_count(source); i++)
    set_whole_number(data, source->type, i, evaluated(source->symbolic[i], b->sizes));
  (*found)->symbolic = NULL;
  return KERN_OK;
}

/* A run has mostly driven the program out of the caches. Its nodes and their tensors lie in order. */
static void prefetch_after(const node *n) {
  enum { DISTANCE = 2048, NODE_BYTES = 10 * CACHE_LINE };
  for (uintptr_t at = DISTANCE; at < DISTANCE + NODE_BYTES; at += CACHE_LINE)
    __builtin_prefetch(
        (const void *)((uintptr_t)n + at)); // NOLINT(performance-no-int-to-ptr): it may be past the end
}

static kern_status bind_nodes(binder *b) {
  tensor **tensors = NULL;
  char *options = NULL;
  TRY(ARENA_NEW(b->planner.scratch, tensors, b->program->most_tensors));
  TRY(ARENA_NEW(b->planner.scratch, options, b->program->most_options));
  for (const node *source = b->program->graph.first; source; source = source->next) {
    prefetch_after(source);
    node n = *source;
    n.options = memcpy(options, source->options, n.kind->options_size);
    n.inputs = tensors, n.outputs = tensors + n.input_count;
    for (size_t i = 0; i < n.input_count; i++)
      if ((n.inputs[i] = source->inputs[i])) TRY(find_tensor(b, source->inputs[i], &n.inputs[i]));
    for (size_t i = 0; i < n.output_count; i++) TRY(bind_tensor(b, source->outputs[i], &n.outputs[i]));
    TRY(blame(n.origin, n.kind->infer(&n)));
    TRY(blame(n.origin, lower_node(&b->planner, &n)));
  }
  return KERN_OK;
}

static kern_status bind_inputs(binder *b, const value *values, segment *s) {
  const program *source = b->program;
  TRY(ARENA_NEW(&s->plan.memory, s->inputs, s->input_count = source->input_count));
  for (size_t i = 0; i < s->input_count; i++) {
    tensor *t = NULL;
    s->inputs[i] = (port){source->inputs[i].id, .shape = values[source->inputs[i].id].shape};
    TRY(bind_tensor(b, source->graph.inputs[i], &t));
    t->shape = s->inputs[i].shape;
    TRY(add_input(b->planner.graph, t));
  }
  TRY(ARENA_NEW(&s->plan.memory, s->conditions, s->condition_count = source->condition_count));
  for (size_t i = 0; i < s->condition_count; i++) {
    port *c = &s->conditions[i];
    *c = source->conditions[i];
    if (c->symbolic) TRY(arena_copy(&s->plan.memory, values[c->id].data, c->bytes, (void *)&c->data));
  }
  return KERN_OK;
}

static kern_status bind_outputs(binder *b, segment *s) {
  const program *source = b->program;
  TRY(ARENA_NEW(&s->plan.memory, s->outputs, s->output_count = source->output_count));
  for (size_t i = 0; i < s->output_count; i++) {
    tensor *t = NULL;
    TRY(find_tensor(b, source->graph.outputs[i], &t));
    if (t == source->graph.outputs[i]) TRY(copy_tensor(b->planner.graph, t, t->shape, &t));
    TRY(add_output(b->planner.graph, t));
    s->outputs[i] = source->outputs[i];
    s->outputs[i].shape = t->shape, s->outputs[i].bytes = byte_count(t);
  }
  return KERN_OK;
}

static kern_status bind_all(binder *b, const value *values, segment *s) {
  TRY(ARENA_NEW(b->planner.scratch, b->bound, b->program->graph.tensor_count));
  TRY(bind_inputs(b, values, s));
  TRY(bind_nodes(b));
  TRY(bind_outputs(b, s));
  return make_plan(&b->planner);
}

kern_status bind_program(const program_request *request, const program *source, const int64_t *sizes,
                         segment **made) {
  plan_settings *settings = request->settings;
  segment *s = allocate(1, sizeof *s, "a plan");
  if (s == NULL) return KERN_ERROR_MEMORY;
  arena scratch = arena_for_plans(settings);
  *s =
      (segment){{settings->ctx, .memory = scratch}, source->end, .describes_steps = request->describes_steps};
  graph g = {&scratch, settings->keeps_constants ? &s->plan.memory : &scratch,
             .tensor_count = source->graph.tensor_count};
  binder b = {{settings, &g, &s->plan, &scratch, store_of(source, settings),
               .describes_steps = request->describes_steps},
              source,
              .sizes = sizes};
  const kern_status status = bind_all(&b, request->values, s);
  arena_release(&scratch);
  if (status == KERN_OK)
    *made = s;
  else
    destroy_segment(s);
  return status;
}

bool segment_fits(const segment *s, const value *values) {
  for (size_t i = 0; i < s->input_count; i++)
    if (!have_same_sizes(&s->inputs[i].shape, &values[s->inputs[i].id].shape)) return false;
  for (size_t i = 0; i < s->condition_count; i++) {
    const port *c = &s->conditions[i];
    if (!have_same_sizes(&c->shape, &values[c->id].shape) ||
        (c->bytes && memcmp(c->data, values[c->id].data, c->bytes) != 0))
      return false;
  }
  return true;
}

void destroy_segment(segment *s) {
  if (s == NULL) return;
  plan_release(&s->plan);
  if (s->unshared_program && --s->unshared_program->users == 0) destroy_program(s->unshared_program);
  free(s);
}
