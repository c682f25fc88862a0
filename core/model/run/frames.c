#include "model/run/frames.h"

#include "base/memory.h"
#include "model/operators/control.h"

#include <stdlib.h>
#include <string.h>

static kern_status create_frame(const outline *o, frame *f) {
  const size_t tensors = o->graph->tensor_count;
  f->outline = o;
  f->values = allocate(tensors, sizeof *f->values, "a runner");
  f->homes = allocate(tensors, sizeof *f->homes, "a runner");
  f->addresses = (void **)allocate(tensors, sizeof *f->addresses, "a runner");
  f->kept = (segment **)allocate(o->graph->node_count, sizeof(segment *), "a runner");
  return f->values && f->homes && f->addresses && f->kept ? KERN_OK : KERN_ERROR_MEMORY;
}

kern_status frames_create(kern_model *model, frame_set *all) {
  *all = (frame_set){model, .frames = allocate(model->network.graph_count, sizeof(frame), "a runner")};
  if (all->frames == NULL) return KERN_ERROR_MEMORY;
  for (size_t i = 0; i < model->network.graph_count; i++)
    TRY(create_frame(&model->outlines[i], &all->frames[i]));
  return KERN_OK;
}

static void destroy_segments(segment *s) {
  for (segment *next = NULL; s; s = next) {
    next = s->next;
    destroy_segment(s);
  }
}

void frames_release(frame_set *all) {
  for (size_t i = 0; all->frames && i < all->model->network.graph_count; i++) {
    const frame *f = &all->frames[i];
    for (size_t id = 0; f->homes && id < f->outline->graph->tensor_count; id++)
      for (size_t side = 0; side < 2; side++) free(f->homes[id].sides[side].bytes);
    for (size_t position = 0; f->kept && position < f->outline->graph->node_count; position++)
      destroy_segments(f->kept[position]);
    free(f->values);
    free(f->homes);
    free((void *)f->addresses);
    free((void *)f->kept);
  }
  free(all->frames);
  free(all->workspace.bytes);
  free(all->seconds.bytes);
}

/* It grows by a quarter or more, so that sizes which creep up do not allocate every time. */
static kern_status reserve(growing_buffer *b, size_t size) {
  if (b->bytes && size <= b->size) return KERN_OK;
  size = max_size(size, b->size + b->size / 4);
  free(b->bytes);
  b->bytes = allocate(1, size, "a runner's tensors");
  b->size = b->bytes ? size : 0;
  return b->bytes ? KERN_OK : KERN_ERROR_MEMORY;
}

kern_status fill_buffer(growing_buffer *b, const void *contents, size_t bytes) {
  growing_buffer filled = b->bytes && bytes <= b->size ? *b : (growing_buffer){0};
  TRY(reserve(&filled, bytes));
  if (bytes) memmove(filled.bytes, contents, bytes);
  if (filled.bytes != b->bytes) free(b->bytes);
  *b = filled;
  return KERN_OK;
}

/* Makes room for the tensor at home, where its value then is. */
static kern_status settle(frame *f, size_t id, const extents *shape, size_t bytes, void **data) {
  growing_buffer *b = &f->homes[id].sides[f->homes[id].side];
  TRY(reserve(b, bytes));
  f->values[id].shape = *shape;
  f->values[id].data = *data = b->bytes;
  return KERN_OK;
}

/* ---- Segments ---- */

/* Two always stay, so that a program which alternates between large plans does not make them over and over.
 */
static void drop_oldest(segment *newest) {
  size_t count = 1;
  uint64_t bytes = plan_size(&newest->plan);
  segment **link = &newest->next;
  for (; *link; link = &(*link)->next) {
    bytes += plan_size(&(*link)->plan);
    if (++count > 2 && (count > KERN_KEPT_PLANS || bytes > KERN_KEPT_PLAN_BYTES)) break;
  }
  destroy_segments(*link);
  *link = NULL;
}

static kern_status find_segment(frame_set *all, frame *f, size_t position, const segment **found) {
  kern_model *model = all->model;
  const segment *stored = f == all->frames && position == 0 ? model->stored : NULL;
  if (stored && stored->end > 0 && segment_fits(stored, f->values)) return *found = stored, KERN_OK;

  segment **link = &f->kept[position];
  while (*link && !segment_fits(*link, f->values)) link = &(*link)->next;
  segment *s = *link;
  const bool is_new = s == NULL;
  if (is_new)
    TRY(plan_segment(
        &(segment_request){&model->settings, f->outline, position, f->values, model->network.stored_bytes},
        &s));
  else
    *link = s->next;
  s->next = f->kept[position];
  *found = f->kept[position] = s;
  if (is_new) drop_oldest(s);
  return KERN_OK;
}

static kern_status run_segment(frame_set *all, frame *f, const segment *s) {
  void **inputs = f->addresses, **outputs = inputs + s->input_count;
  for (size_t i = 0; i < s->input_count; i++) inputs[i] = (void *)f->values[s->inputs[i].id].data;
  for (size_t i = 0; i < s->output_count; i++)
    TRY(settle(f, s->outputs[i].id, &s->outputs[i].shape, s->outputs[i].bytes, &outputs[i]));
  TRY(reserve(&all->workspace, s->plan.workspace_size));
  if (all->observer) TRY(reserve(&all->seconds, s->plan.step_count * sizeof(double)));
  double *seconds = all->observer ? (double *)(void *)all->seconds.bytes : NULL;
  TRY(plan_run(&s->plan,
               (plan_buffers){(const void *const *)inputs, outputs, all->workspace.bytes, seconds}));
  for (size_t i = 0; seconds && i < s->plan.step_count; i++)
    all->observer(all->observer_argument, &s->plan.steps[i]->info, seconds[i]);
  return KERN_OK;
}

/* ---- Branches and loops ---- */

static value value_of(const frame *f, const tensor *t) {
  return t->data ? (value){t->shape, t->data, NULL} : f->values[t->id];
}
static kern_status read_condition(value condition, bool *holds) {
  if (elements_in(&condition.shape) != 1)
    return REFUSE("its condition must be one BOOL, not %s", describe_shape(&condition.shape).text);
  *holds = *(const uint8_t *)condition.data != 0;
  return KERN_OK;
}

/* A called graph's frame serves its next call too, so the results are copied out of it. A loop may yet need
 * the value before, which stays where it is. */
static kern_status take_result(frame *f, const tensor *t, value result) {
  tensor_home *home = &f->homes[t->id];
  if (f->values[t->id].data == home->sides[home->side].bytes) home->side = !home->side;
  const size_t bytes = elements_in(&result.shape) * element_size(t);
  void *data = NULL;
  TRY(settle(f, t->id, &result.shape, bytes, &data));
  if (bytes) memcpy(data, result.data, bytes);
  return KERN_OK;
}

static kern_status take_turn(frame_set *all) {
  if (all->turns_left-- > 0) return KERN_OK;
  return REFUSE("the run takes more than the limit of %zu turns of loops and branches",
                all->model->most_turns);
}

static kern_status run_frame(frame_set *all, frame *f);

// NOLINTBEGIN(misc-no-recursion): graphs lie within each other up to KERN_MAX_NESTING deep
static kern_status call_graph(frame_set *all, const frame *caller, tensor *const *arguments,
                              const graph *called) {
  frame *f = &all->frames[called->index];
  for (size_t i = 0; i < called->input_count; i++)
    f->values[called->inputs[i]->id] = value_of(caller, arguments[i]);
  return run_frame(all, f);
}

static value result_of(const frame_set *all, const graph *called, size_t index) {
  return value_of(&all->frames[called->index], called->outputs[index]);
}

static kern_status run_branch(frame_set *all, frame *f, const node *n) {
  const branch_options *o = n->options;
  bool holds = false;
  TRY(read_condition(value_of(f, n->inputs[0]), &holds));
  const graph *chosen = holds ? o->if_true : o->if_false;
  TRY(take_turn(all));
  TRY(call_graph(all, f, n->inputs + 1, chosen));
  for (size_t i = 0; i < n->output_count; i++) TRY(take_result(f, n->outputs[i], result_of(all, chosen, i)));
  return KERN_OK;
}

/* Adds one more item to those that the tensor has. */
static kern_status stack_result(frame *f, const tensor *t, value item, size_t count) {
  extents shape = item.shape;
  size_t axis = 0;
  TRY(insert_axis(&shape, 0, count, &axis));
  if (count > 0 && !are_equal(&shape, &f->values[t->id].shape))
    return REFUSE("its turns give \"%s\" different shapes", t->name);
  shape.dims[0]++;
  if (!is_within_limit(&shape))
    return REFUSE("\"%s\" grows past the limit of %d elements", t->name, KERN_MAX_TENSOR_ELEMENTS);
  const size_t bytes = elements_in(&item.shape) * element_size(t);
  growing_buffer *b = &f->homes[t->id].sides[0], larger = {0};
  if (b->bytes == NULL || (count + 1) * bytes > b->size) {
    TRY(reserve(&larger, bytes_of((uint64_t)count + count / 2 + 1, max_size(bytes, 1))));
    if (b->bytes) memcpy(larger.bytes, b->bytes, count * bytes);
    free(b->bytes);
    *b = larger;
  }
  if (bytes) memcpy(b->bytes + count * bytes, item.data, bytes);
  f->values[t->id] = (value){shape, b->bytes, NULL};
  return KERN_OK;
}

/* The node's outputs hold the values from turn to turn. One that the body only passes on is never copied. A
 * stack of no turns has the shape that the graph gives it. */
static kern_status run_loop(frame_set *all, frame *f, const node *n) {
  const loop_options *o = n->options;
  for (size_t i = 0; i < n->output_count; i++)
    f->values[n->outputs[i]->id] = i < n->input_count
                                       ? value_of(f, n->inputs[i])
                                       : (value){n->outputs[i]->shape, n->outputs[i]->name, NULL};
  for (size_t turn = 0;; turn++) {
    bool holds = false;
    TRY(take_turn(all));
    TRY(call_graph(all, f, n->outputs, o->condition));
    TRY(read_condition(result_of(all, o->condition, 0), &holds));
    if (!holds) return KERN_OK;
    TRY(call_graph(all, f, n->outputs, o->body));
    for (size_t i = 0; i < n->output_count; i++)
      if (i >= n->input_count)
        TRY(stack_result(f, n->outputs[i], result_of(all, o->body, i), turn));
      else if (o->body->outputs[i] != o->body->inputs[i])
        TRY(take_result(f, n->outputs[i], result_of(all, o->body, i)));
  }
}

static kern_status run_frame(frame_set *all, frame *f) {
  for (size_t position = 0; position < f->outline->graph->node_count;) {
    const node *n = f->outline->nodes[position];
    if (n->kind->flags & RUNS_GRAPHS) {
      TRY(blame(n->origin, n->kind == &branch_kind ? run_branch(all, f, n) : run_loop(all, f, n)));
      position++;
      continue;
    }
    const segment *s = NULL;
    TRY(find_segment(all, f, position, &s));
    TRY(run_segment(all, f, s));
    position = s->end;
  }
  return KERN_OK;
}
// NOLINTEND(misc-no-recursion)

kern_status frames_run(frame_set *all) {
  all->turns_left = all->model->most_turns;
  return run_frame(all, all->frames);
}
