/* Branches and loops. */
#include "model/operators/movement/update.h"
#include "model/operators/movement/views.h"
#include "model/operators/sequence/control.h"
#include "model/run/frames.h"

#include <string.h>

/* A constant's, or else that in the frame. */
typedef struct {
  const extents *shape;
  const void *data;
  uint32_t open_axes;
} value_view;

static value_view value_of(const frame *f, const tensor *t) {
  const value *v = &f->values[t->id];
  return t->data ? (value_view){&t->shape, t->data, 0} : (value_view){&v->shape, v->data, v->open_axes};
}

static inline void assign(value *to, value_view from) {
  set_value(to, from.shape, from.data, from.open_axes);
}

static kern_status read_condition(value_view condition, bool *holds) {
  if (elements_in(condition.shape) != 1)
    return REFUSE("its condition must be one BOOL, not %s", describe_shape(condition.shape).text);
  *holds = *(const uint8_t *)condition.data != 0;
  return KERN_OK;
}

static kern_status take_turn(frame_set *all) {
  if (all->is_cancelled) return FAIL(KERN_ERROR_CANCELLED, "the run was cancelled");
  if (all->turns_left == 0)
    return REFUSE("the run takes more than the limit of %zu turns of loops and branches",
                  all->model->most_turns);
  all->turns_left--;
  return KERN_OK;
}

static kern_status call_graph(frame_set *all, const frame *caller, tensor *const *arguments,
                              const graph *called, bool ends_run) {
  frame *f = &all->frames[called->index];
  for (size_t i = 0; i < called->input_count; i++)
    assign(&f->values[called->inputs[i]->id], value_of(caller, arguments[i]));
  return run_frame(all, f, ends_run);
}

static value_view result_of(const frame_set *all, const graph *called, size_t index) {
  return value_of(&all->frames[called->index], called->outputs[index]);
}

/* A called graph's frame serves its next call too, so the results are copied out of it. */
static kern_status copy_result(const frame_set *all, frame *f, const tensor *t, value_view result) {
  const size_t bytes = elements_in(result.shape) * element_size(t);
  void *data = NULL;
  f->values[t->id].open_axes = open_axes_after(&f->values[t->id], result.shape, result.open_axes);
  TRY(allocate_value(all, f, t->id, result.shape, bytes, &data));
  if (bytes) memcpy(data, result.data, bytes);
  return KERN_OK;
}

/* ---- Branches ---- */

/* A result is written straight to where the caller wants it, if a step or a branch computes it and it is not
 * listed before. A graph may be a branch here and a loop's body elsewhere, so it gets its own homes back. */
static kern_status run_side(frame_set *all, frame *f, const node *n, const graph *side, bool ends_run) {
  frame *called = &all->frames[side->index];
  for (size_t i = 0; i < n->output_count; i++) {
    const tensor *t = side->outputs[i];
    const bool is_listed_before = called->homes[t->id] != &called->own_homes[t->id];
    if (t->producer && t->producer->kind != &loop_kind && !is_listed_before)
      called->homes[t->id] = f->homes[n->outputs[i]->id];
    ends_run &=
        !t->is_input && !is_listed_before; /* those are copied afterwards, so they must still be there */
  }
  kern_status status = call_graph(all, f, n->inputs + 1, side, ends_run);
  for (size_t i = 0; i < n->output_count; i++) {
    const size_t id = side->outputs[i]->id;
    if (status == KERN_OK && called->homes[id] == f->homes[n->outputs[i]->id])
      assign(&f->values[n->outputs[i]->id], result_of(all, side, i));
    else if (status == KERN_OK)
      status = copy_result(all, f, n->outputs[i], result_of(all, side, i));
    called->homes[id] = &called->own_homes[id];
  }
  return status;
}

/* The side that is not taken runs once too, as far as it can. A later run that takes it, perhaps in an audio
 * callback, then finds its plans and its memory ready. */
static kern_status rehearse(frame_set *all, frame *f, const node *n, const graph *side) {
  enum { MOST_TURNS = 64 };
  const bool was_rehearsing = all->is_rehearsing;
  const size_t turns_left = all->turns_left;
  all->is_rehearsing = true, all->turns_left = min_size(turns_left, MOST_TURNS);
  const kern_status status = run_side(all, f, n, side, false);
  all->is_rehearsing = was_rehearsing;
  for (size_t i = 0; i < n->output_count; i++) f->values[n->outputs[i]->id].data = NULL;
  if (!was_rehearsing) all->turns_left = turns_left;
  return status == KERN_ERROR_MEMORY ? status : KERN_OK;
}

kern_status run_branch(frame_set *all, frame *f, const node *n, bool ends_run) {
  const branch_options *o = n->options;
  bool holds = false;
  TRY(read_condition(value_of(f, n->inputs[0]), &holds));
  TRY(take_turn(all));
  const graph *other = holds ? o->if_false : o->if_true;
  if (!all->frames[other->index].has_run) TRY(rehearse(all, f, n, other));
  return run_side(all, f, n, holds ? o->if_true : o->if_false, ends_run);
}

/* ---- Loops ---- */

/* The body may yet give the value before as another result, so that stays where it is. */
static kern_status carry_result(const frame_set *all, frame *f, const tensor *t, value_view result) {
  tensor_home *home = f->homes[t->id];
  if (f->values[t->id].data == home->sides[home->side].bytes) home->side = !home->side;
  return copy_result(all, f, t, result);
}

/* Joins more rows to the tensor's value. Its buffer grows by a factor, so that takes linear time in all. */
static kern_status append_rows(const frame_set *all, frame *f, const tensor *t, extents shape,
                               const void *rows) {
  const value *before = &f->values[t->id];
  const size_t bytes = elements_in(&shape) * element_size(t),
               old_bytes = elements_in(&before->shape) * element_size(t),
               all_bytes = bytes_of((uint64_t)bytes + old_bytes + 1, 1), count = shape.dims[0];
  shape.dims[0] = before->shape.dims[0];
  if (shape.dims[0] > 0 && !have_same_sizes(&shape, &before->shape))
    return REFUSE("its turns give \"%s\" different shapes", t->name);
  shape.dims[0] += count;
  if (!is_within_limit(&shape) || all_bytes > all->model->settings.most_memory)
    return REFUSE("\"%s\" grows past the limit of %zu elements, or of max_memory", t->name,
                  KERN_MAX_TENSOR_ELEMENTS);

  growing_buffer *b = &f->homes[t->id]->sides[0];
  const bool is_at_home = before->data == b->bytes;
  TRY(grow_buffer(b, all_bytes));
  if (old_bytes && !is_at_home) memcpy(b->bytes, before->data, old_bytes);
  if (bytes) memcpy(b->bytes + old_bytes, rows, bytes);
  f->values[t->id] = (value){shape, b->bytes, .open_axes = ALL_AXES};
  return KERN_OK;
}

/* Whether the body does nothing with this value but replace a part, as when it fills a list. The body then
 * writes to the value's own home, since a copy in each turn would take quadratic time. */
static bool is_updated_in_place(const node *n, size_t index) {
  const loop_options *o = n->options;
  if (o->is_appended && o->is_appended[index]) return false;
  const tensor *before = o->body->inputs[index], *after = o->body->outputs[index];
  const node *last = after->producer;
  /* TensorFlow casts a list to the type that it already has. */
  if (last && last->kind == &identity_kind) last = last->inputs[0]->producer;
  return last && last->kind == &update_kind && last->inputs[0] == before && before->readers == 1 &&
         after->readers == 1;
}

static void lend_homes(const frame_set *all, const frame *f, const node *n, bool lends) {
  const graph *body = ((const loop_options *)n->options)->body;
  frame *called = &all->frames[body->index];
  for (size_t i = 0; i < n->input_count; i++) {
    tensor_home *home = f->homes[n->outputs[i]->id];
    const size_t id = body->outputs[i]->id;
    if (home->is_carried) called->homes[id] = lends ? home : &called->own_homes[id];
  }
}

static kern_status take_result(const frame_set *all, frame *f, const node *n, size_t index) {
  const loop_options *o = n->options;
  const value_view result = result_of(all, o->body, index);
  const bool is_stacked = index >= n->input_count;
  const size_t id = n->outputs[index]->id;
  if (f->homes[id]->is_carried) return assign(&f->values[id], result), KERN_OK;
  if (!is_stacked && !(o->is_appended && o->is_appended[index]))
    return carry_result(all, f, n->outputs[index], result);
  extents shape = *result.shape;
  size_t axis = 0;
  if (is_stacked) TRY(insert_axis(&shape, 0, fixed(1), &axis));
  return append_rows(all, f, n->outputs[index], shape, result.data);
}

/* The node's outputs hold the values from turn to turn. One that the body only passes on is never copied. A
 * stack of no turns has the shape that the graph gives it. */
kern_status run_loop(frame_set *all, frame *f, const node *n) {
  const loop_options *o = n->options;
  for (size_t i = 0; i < n->output_count; i++)
    assign(&f->values[n->outputs[i]->id], i < n->input_count
                                              ? value_of(f, n->inputs[i])
                                              : (value_view){&n->outputs[i]->shape, n->outputs[i]->name, 0});
  for (size_t i = 0; i < n->input_count; i++)
    f->homes[n->outputs[i]->id]->is_carried = is_updated_in_place(n, i);
  for (;;) {
    bool holds = false;
    TRY(take_turn(all));
    TRY(call_graph(all, f, n->outputs, o->condition, false));
    TRY(read_condition(result_of(all, o->condition, 0), &holds));
    if (!holds) return KERN_OK;
    lend_homes(all, f, n, true);
    const kern_status status = call_graph(all, f, n->outputs, o->body, false);
    lend_homes(all, f, n, false);
    TRY(status);
    for (size_t i = 0; i < n->output_count; i++)
      if (i >= n->input_count || o->body->outputs[i] != o->body->inputs[i]) TRY(take_result(all, f, n, i));
  }
}
