/* A runner: the caller's tensors and the state, around the frames of a model's graphs. */
#include "base/memory.h"
#include "base/validate.h"
#include "machine/float_mode.h"
#include "model/run/frames.h"

#include <stdio.h>
#include <stdlib.h>

struct kern_runner {
  frame_set frames;
};

static value *state_value(const kern_runner *runner, size_t index) {
  const network *net = &runner->frames.model->network;
  return &runner->frames.frames->values[net->graphs[0]->inputs[net->input_count + index]->id];
}

static void reset_state(kern_runner *runner, size_t index) {
  const tensor *first = runner->frames.model->network.start->outputs[index];
  *state_value(runner, index) = (value){first->shape, .data = first->data};
}

void kern_runner_reset(kern_runner *runner) {
  for (size_t i = 0; runner && i < runner->frames.model->network.state_count; i++) reset_state(runner, i);
}

kern_status kern_runner_create(const kern_model *model, kern_runner **runner) {
  TRY(require_runnable(model));
  REQUIRE_POINTER(runner);
  kern_runner *made = allocate(1, sizeof *made, "a runner");
  if (made == NULL) return KERN_ERROR_MEMORY;
  kern_model *shared = (kern_model *)model;
  shared->references++;
  const kern_status status = frames_create(shared, &made->frames);
  if (status != KERN_OK) {
    kern_runner_destroy(made);
    return status;
  }
  kern_runner_reset(made);
  *runner = made;
  return KERN_OK;
}

void kern_runner_destroy(kern_runner *runner) {
  if (runner == NULL) return;
  frames_release(&runner->frames);
  kern_model_destroy(runner->frames.model);
  free(runner);
}

size_t kern_runner_compilations(const kern_runner *runner) {
  return runner ? runner->frames.counts.compilations : 0;
}

static kern_status refuse_shape(const kern_tensor_info *wanted, const extents *given) {
  shape_text text = {"scalar"};
  for (size_t i = 0, at = 0; i < wanted->rank; i++) {
    char size[24] = "?";
    if (!(wanted->open_axes >> i & 1)) snprintf(size, sizeof size, "%zu", wanted->shape[i]);
    at += (size_t)snprintf(text.text + at, sizeof text.text - at, "%s%s", i ? "x" : "", size);
  }
  return REFUSE("its shape is %s, but the model takes %s", describe_shape(given).text, text.text);
}

/* Of any shape within the limits. */
static kern_status take_type_and_shape(kern_type type, const kern_tensor *given, value *taken) {
  if (given->type != type)
    return REFUSE("it is %s, but the model takes %s",
                  (unsigned)given->type < PUBLIC_TYPE_COUNT ? type_text(given->type) : "of no known type",
                  type_text(type));
  if (given->rank > KERN_MAX_RANK)
    return REFUSE("it has %zu axes, more than the limit of %d", given->rank, KERN_MAX_RANK);
  const size_t *shape = given->shape;
  if (given->rank) REQUIRE_POINTER(shape);
  taken->shape.rank = given->rank;
  for (size_t i = 0; i < given->rank; i++) taken->shape.dims[i] = shape[i];
  if (!is_within_limit(&taken->shape))
    return REFUSE("it has more than the limit of %zu elements", KERN_MAX_TENSOR_ELEMENTS);
  return KERN_OK;
}

static kern_status take_data(const kern_tensor *given, value *taken) {
  const kern_type type = given->type;
  const void *data = taken->data = given->data;
  if (elements_in(&taken->shape) == 0) return KERN_OK;
  REQUIRE_POINTER(data);
  return is_aligned_for(type, data) ? KERN_OK : REFUSE("its data are not aligned for %s", type_text(type));
}

static kern_status take_input(const kern_tensor_info *wanted, const kern_tensor *given, bool needs_data,
                              value *taken) {
  TRY(take_type_and_shape(wanted->type, given, taken));
  taken->data = NULL;
  if (needs_data) TRY(take_data(given, taken));
  extents *shape = &taken->shape;
  taken->open_axes = open_axes_of(wanted);
  if (wanted->has_open_rank) return KERN_OK;
  if (wanted->rank == 0 && elements_in(shape) == 1) shape->rank = 0;
  bool fits = shape->rank == wanted->rank;
  for (size_t i = 0; fits && i < shape->rank; i++)
    fits = shape->dims[i] == wanted->shape[i] || wanted->open_axes >> i & 1;
  return fits ? KERN_OK : refuse_shape(wanted, shape);
}

static kern_status take_inputs(frame_set *all, const kern_tensor *inputs, bool needs_data) {
  const network *net = &all->model->network;
  if (net->input_count) REQUIRE_POINTER(inputs);
  for (size_t i = 0; i < net->input_count; i++) {
    value *taken = &all->frames->values[net->graphs[0]->inputs[i]->id];
    const kern_status status = take_input(&net->inputs[i], &inputs[i], needs_data, taken);
    if (status != KERN_OK) return failed_in(status, "input %zu (\"%.128s\")", i, net->inputs[i].name);
  }
  return KERN_OK;
}

/* A caller may well give the last run's output as an input. This run then writes to its other side. */
static void swap_if_aliased(tensor_home *home, const kern_tensor *inputs, size_t count) {
  const growing_buffer *b = &home->sides[home->side];
  bool is_read = false;
  for (size_t i = 0; b->bytes && i < count; i++) is_read |= lies_in(b, inputs[i].data);
  home->side ^= is_read;
}

/* The next run writes the other side, and so may fail harmlessly. */
static void advance_state(kern_runner *runner) {
  const network *net = &runner->frames.model->network;
  frame *f = runner->frames.frames;
  for (size_t i = 0; i < net->state_count; i++) {
    const size_t id = net->graphs[0]->outputs[net->output_count + i]->id;
    const value *next = &f->values[id];
    value *state = state_value(runner, i);
    set_value(state, &next->shape, next->data, open_axes_after(state, &next->shape, next->open_axes));
    f->homes[id]->side ^= 1;
  }
}

kern_status kern_runner_run_with(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs,
                                 const kern_run_options *options) {
  REQUIRE_POINTER(runner);
  frame_set *all = &runner->frames;
  const network *net = &all->model->network;
  const graph *g = net->graphs[0];
  frame *f = all->frames;
  atomic_store_explicit(&all->is_cancelled, false, memory_order_relaxed);
  all->options = (kern_run_options){0};
  if (options) TRY(read_struct("options", options, &all->options, sizeof all->options));
  REQUIRE_POINTER(outputs);
  TRY(take_inputs(all, inputs, true));
  for (size_t i = 0; i < net->output_count; i++) {
    swap_if_aliased(f->homes[g->outputs[i]->id], inputs, net->input_count);
    all->places[i] = (output_place){0};
    f->values[g->outputs[i]->id].data = NULL;
  }

  all->turns_left = all->model->most_turns;
  all->work = 0;
  const float_state before = hide_invalid_operations();
  const kern_status status = run_frame(all, f, true);
  stop_hiding_invalid_operations(&before);
  TRY(status);
  TRY(deliver_outputs(all, outputs));
  advance_state(runner);
  return KERN_OK;
}

kern_status kern_runner_run(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs) {
  return kern_runner_run_with(runner, inputs, outputs, NULL);
}

kern_status kern_runner_time_steps(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs,
                                   kern_step_observer observer, void *argument) {
  REQUIRE_POINTER(observer);
  return kern_runner_run_with(runner, inputs, outputs,
                              &(kern_run_options){sizeof(kern_run_options), .observer = observer, argument});
}

kern_status kern_runner_prepare(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs) {
  REQUIRE_POINTER(runner);
  REQUIRE_POINTER(outputs);
  frame_set *all = &runner->frames;
  const network *net = &all->model->network;
  TRY(take_inputs(all, inputs, false));
  if (!all->model->outlines->is_one_segment)
    return FAIL(KERN_ERROR_UNSUPPORTED, "values decide its shapes or its branches");
  const segment *s = NULL;
  all->options = (kern_run_options){0};
  const float_state before = hide_invalid_operations();
  const kern_status status = segment_at(all, all->frames, 0, &s);
  stop_hiding_invalid_operations(&before);
  for (size_t i = 0; status == KERN_OK && i < net->output_count; i++)
    outputs[i] =
        (kern_tensor){net->outputs[i].type, s->outputs[i].shape.rank, s->outputs[i].shape.dims, NULL};
  return status;
}

void kern_runner_cancel(kern_runner *runner) {
  if (runner) runner->frames.is_cancelled = true;
}

static kern_status check_state_index(const kern_runner *runner, size_t index) {
  REQUIRE_POINTER(runner);
  const size_t count = runner->frames.model->network.state_count;
  return index < count ? KERN_OK : REFUSE("index is %zu, but the state has %zu tensors", index, count);
}

kern_status kern_runner_get_state(const kern_runner *runner, size_t index, kern_tensor *state) {
  TRY(check_state_index(runner, index));
  REQUIRE_POINTER(state);
  const value *v = state_value(runner, index);
  *state =
      (kern_tensor){runner->frames.model->network.state[index].type, v->shape.rank, v->shape.dims, v->data};
  return KERN_OK;
}

kern_status kern_runner_set_state(kern_runner *runner, size_t index, const kern_tensor *state) {
  TRY(check_state_index(runner, index));
  if (state == NULL) return reset_state(runner, index), KERN_OK;
  const network *net = &runner->frames.model->network;
  value given = {0};
  TRY(failed_in(take_type_and_shape(net->state[index].type, state, &given), "state %zu", index));
  TRY(failed_in(take_data(state, &given), "state %zu", index));
  tensor_home *home = runner->frames.frames->homes[net->graphs[0]->outputs[net->output_count + index]->id];
  growing_buffer *b = &home->sides[!home->side]; /* the one that the next run does not write */
  TRY(fill_buffer(b, given.data, elements_in(&given.shape) * type_size(state->type)));
  *state_value(runner, index) = (value){given.shape, .data = b->bytes};
  return KERN_OK;
}
