/* A runner: the caller's tensors and the state, around the frames of a model's graphs. */
#include "machine/float_mode.h"
#include "model/run/frames.h"

#include <stdio.h>
#include <stdlib.h>

struct kern_runner {
  frame_set frames;
};

void kern_runner_reset(kern_runner *runner) {
  if (runner == NULL) return;
  const network *net = &runner->frames.model->network;
  for (size_t i = 0; i < net->state_count; i++) {
    const tensor *first = net->start->outputs[i], *state = net->graphs[0]->inputs[net->input_count + i];
    runner->frames.frames->values[state->id] = (value){first->shape, first->data, NULL};
  }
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

static kern_status refuse_shape(const kern_tensor_info *wanted, const extents *given) {
  shape_text text = {"scalar"};
  for (size_t i = 0, at = 0; i < wanted->rank; i++) {
    char size[24] = "?";
    if (!(wanted->open_axes >> i & 1)) snprintf(size, sizeof size, "%zu", wanted->shape[i]);
    at += (size_t)snprintf(text.text + at, sizeof text.text - at, "%s%s", i ? "x" : "", size);
  }
  return REFUSE("its shape is %s, but the model takes %s", describe_shape(given).text, text.text);
}

static kern_status take_input(const kern_tensor_info *wanted, const kern_tensor *given, value *taken) {
  if (given->type != wanted->type)
    return REFUSE("it is %s, but the model takes %s",
                  (unsigned)given->type <= KERN_TYPE_BOOL ? type_text(given->type) : "of no known type",
                  type_text(wanted->type));
  if (given->rank > KERN_MAX_RANK)
    return REFUSE("it has %zu axes, but the model takes %zu", given->rank, wanted->rank);
  const size_t *shape = given->shape;
  if (given->rank) REQUIRE_POINTER(shape);
  bool fits = given->rank == wanted->rank;
  taken->shape.rank = given->rank;
  for (size_t i = 0; i < given->rank; i++) {
    taken->shape.dims[i] = shape[i];
    fits = fits && (shape[i] == wanted->shape[i] || wanted->open_axes >> i & 1);
  }
  if (!fits) return refuse_shape(wanted, &taken->shape);
  if (!is_within_limit(&taken->shape))
    return REFUSE("it has more than the limit of %d elements", KERN_MAX_TENSOR_ELEMENTS);
  const void *data = taken->data = given->data;
  if (elements_in(&taken->shape) == 0) return KERN_OK;
  REQUIRE_POINTER(data);
  return is_aligned_for(given->type, data)
             ? KERN_OK
             : REFUSE("its data are not aligned for %s", type_text(given->type));
}

/* A caller may well give the last run's output as an input. This run then writes to its other side. */
static void step_aside(tensor_home *home, const kern_tensor *inputs, size_t count) {
  const growing_buffer *b = &home->sides[home->side];
  bool is_read = false;
  for (size_t i = 0; i < count; i++) is_read |= (uintptr_t)inputs[i].data - (uintptr_t)b->bytes < b->size;
  home->side ^= is_read;
}

static kern_status run(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs) {
  const network *net = &runner->frames.model->network;
  const graph *g = net->graphs[0];
  frame *f = runner->frames.frames;
  if (net->input_count) REQUIRE_POINTER(inputs);
  REQUIRE_POINTER(outputs);
  for (size_t i = 0; i < net->input_count; i++) {
    const kern_status status = take_input(&net->inputs[i], &inputs[i], &f->values[g->inputs[i]->id]);
    if (status != KERN_OK) return failed_in(status, "input %zu (\"%.128s\")", i, net->inputs[i].name);
  }
  for (size_t i = 0; i < net->output_count; i++)
    step_aside(&f->homes[g->outputs[i]->id], inputs, net->input_count);

  const float_state before = hide_invalid_operations();
  const kern_status status = frames_run(&runner->frames);
  stop_hiding_invalid_operations(&before);
  TRY(status);

  for (size_t i = 0; i < net->state_count;
       i++) { /* the next run writes the other side, and so may fail harmlessly */
    const size_t next = g->outputs[net->output_count + i]->id;
    f->values[g->inputs[net->input_count + i]->id] = f->values[next];
    f->homes[next].side ^= 1;
  }
  for (size_t i = 0; i < net->output_count; i++) {
    const value *v = &f->values[g->outputs[i]->id];
    outputs[i] = (kern_tensor){net->outputs[i].type, v->shape.rank, v->shape.dims, v->data};
  }
  return KERN_OK;
}

kern_status kern_runner_run(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs) {
  REQUIRE_POINTER(runner);
  runner->frames.observer = NULL;
  return run(runner, inputs, outputs);
}

kern_status kern_runner_time_steps(kern_runner *runner, const kern_tensor *inputs, kern_tensor *outputs,
                                   kern_step_observer observer, void *argument) {
  REQUIRE_POINTER(runner);
  REQUIRE_POINTER(observer);
  runner->frames.observer = observer;
  runner->frames.observer_argument = argument;
  return run(runner, inputs, outputs);
}
