/* One run: from named values to kern's tensors and back. Neither an input nor an output is copied. */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  OrtSession *session;
  watcher watcher;
  /* The model's own inputs, and then the optional ones that are fed. */
  kern_tensor inputs[KERN_MAX_MODEL_EDGES];
  size_t fed[KERN_MAX_MODEL_EDGES], fed_count;
  /* These go by the model's outputs. Each value is one reference, and the caller's if it has given one. */
  kern_tensor results[KERN_MAX_MODEL_EDGES];
  bool wanted[KERN_MAX_MODEL_EDGES];
  OrtValue *values[KERN_MAX_MODEL_EDGES];
  OrtStatus *status; /* of placing them */
} run;

size_t place_of_name(const OrtSession *session, tensor_list *list, const char *name, size_t guess) {
  const kern_tensor_info *t = list(session->model, guess);
  if (t && strcmp(t->name, name) == 0) return guess;
  for (size_t i = 0; (t = list(session->model, i)) != NULL; i++)
    if (strcmp(t->name, name) == 0) return i;
  return SIZE_MAX;
}

// NOLINTBEGIN(clang-analyzer-core.*): a run sets only as much of its arrays as the model needs

/* ---- Inputs ---- */

static OrtStatus *feed_optional_input(run *r, const char *name, const OrtValue *value) {
  const size_t place = place_of_name(r->session, kern_model_optional_input, name, 0);
  kern_tensor *tensors = r->inputs + r->session->input_count;
  if (place == SIZE_MAX) return INVALID("the model has no input \"%.128s\"", name);
  if (r->session->input_count + r->fed_count == KERN_MAX_MODEL_EDGES)
    return FAILURE(ORT_NOT_IMPLEMENTED, "a run has more than kern's limit of %d inputs",
                   KERN_MAX_MODEL_EDGES);
  size_t at = r->fed_count++;
  for (; at > 0 && r->fed[at - 1] >= place; at--) {
    if (r->fed[at - 1] == place) return INVALID("input \"%.128s\" is given twice", name);
    r->fed[at] = r->fed[at - 1], tensors[at] = tensors[at - 1];
  }
  r->fed[at] = place, tensors[at] = value->tensor;
  return NULL;
}

static OrtStatus *read_inputs(run *r, const char *const *names, const OrtValue *const *values, size_t count) {
  for (size_t i = 0; i < r->session->input_count; i++) r->inputs[i].shape = NULL;
  for (size_t i = 0; i < count; i++) {
    if (!names || !values || !names[i] || !values[i]) return INVALID("input %zu or its name is NULL", i);
    const size_t place = place_of_name(r->session, kern_model_input, names[i], i);
    if (place == SIZE_MAX)
      CHECK(feed_optional_input(r, names[i], values[i]));
    else if (r->inputs[place].shape)
      return INVALID("input \"%.128s\" is given twice", names[i]);
    else
      r->inputs[place] = values[i]->tensor;
  }
  for (size_t i = 0; i < r->session->input_count; i++)
    if (r->inputs[i].shape == NULL)
      return INVALID("input \"%.128s\" is missing", kern_model_input(r->session->model, i)->name);
  return NULL;
}

/* ---- Outputs ---- */

static OrtStatus *read_outputs(run *r, const char *const *names, OrtValue *const *given, size_t count) {
  if (count == 0) return INVALID("a run must ask for at least one output");
  for (size_t i = 0; i < count; i++) {
    if (!names || !given || !names[i]) return INVALID("the name or the place of output %zu is NULL", i);
    const size_t place = place_of_name(r->session, kern_model_output, names[i], i);
    if (place == SIZE_MAX) return INVALID("the model has no output \"%.128s\"", names[i]);
    r->wanted[place] = true;
    if (given[i] == NULL) continue;
    if (r->values[place]) return INVALID("output \"%.128s\" is given two tensors", names[i]);
    r->values[place] = share_value(given[i]);
  }
  return NULL;
}

static OrtStatus *provide_value(run *r, size_t index, const kern_tensor *form, size_t bytes) {
  const OrtValue *given = r->values[index];
  if (given && given->tensor.type == form->type && have_same_shape(&given->tensor, form)) return NULL;
  if (given)
    return INVALID("the tensor given for output \"%.128s\" has another type or shape than the result",
                   kern_model_output(r->session->model, index)->name);
  OrtValue *value = r->values[index] = create_value(form);
  if (value == NULL || (value->block = block_for_output(r->session->spares, index, bytes)) == NULL)
    return out_of_memory();
  value->tensor.data = value->block->data;
  return NULL;
}

static void *place_output(void *argument, size_t index, const kern_tensor *form, size_t bytes) {
  run *r = argument;
  if (r->status == NULL) r->status = provide_value(r, index, form, bytes);
  if (r->status == NULL) return (void *)r->values[index]->tensor.data;
  kern_runner_cancel(r->watcher.runner);
  return NULL;
}

/* ---- Running ---- */

static OrtStatus *terminated(void) {
  return FAILURE(ORT_FAIL, "Exiting due to terminate flag being set to true.");
}
static void watch_for_terminating(void *argument) { start_watching(&((run *)argument)->watcher); }

static OrtStatus *run_on_runner(run *r) {
  if (counts_its_runs(r->session->model))
    CHECK(status_of(number_next_run(r->watcher.runner, (int64_t)r->session->run_count++)));
  const kern_run_options options = {sizeof options, r->wanted, place_output, .argument = r,
                                    watch_for_terminating};
  const kern_status status =
      from_kern(kern_runner_run_with(r->watcher.runner, r->inputs, r->results, &options));
  stop_watching(&r->watcher);
  CHECK(r->status);
  CHECK(status == KERN_ERROR_CANCELLED ? terminated() : status_of(status));
  for (size_t i = 0; i < r->session->output_count; i++)
    if (r->wanted[i] && tensor_bytes(&r->results[i]) == 0) CHECK(provide_value(r, i, &r->results[i], 0));
  return NULL;
}

static OrtStatus *borrow_and_run(run *r) {
  if (is_raised(r->watcher.flag)) return terminated();
  variant *owner = NULL;
  CHECK(borrow_runner(r->session, r->fed, r->fed_count, &owner, &r->watcher.runner));
  OrtStatus *status = run_on_runner(r);
  return_runner(r->session, owner, r->watcher.runner);
  return status;
}

OrtStatus *Run(OrtSession *session, const OrtRunOptions *options, const char *const *input_names,
               const OrtValue *const *inputs, size_t input_count, const char *const *output_names,
               size_t output_count, OrtValue **outputs) {
  NEED(session);
  run r; /* clearing all of it would take as long as a small model does */
  r.session = session, r.fed_count = 0, r.status = NULL;
  r.watcher = (watcher){.flag = options ? (stop_flag *)&options->stop : NULL};
  for (size_t i = 0; i < session->output_count; i++) r.wanted[i] = false, r.values[i] = NULL;

  OrtStatus *status = read_inputs(&r, input_names, inputs, input_count);
  if (status == NULL) status = read_outputs(&r, output_names, outputs, output_count);
  if (status == NULL) status = borrow_and_run(&r);
  for (size_t i = 0; status == NULL && i < output_count; i++)
    if (outputs[i] == NULL)
      outputs[i] = share_value(r.values[place_of_name(session, kern_model_output, output_names[i], i)]);
  for (size_t i = 0; i < session->output_count; i++) ReleaseValue(r.values[i]);
  return status;
}

// NOLINTEND(clang-analyzer-core.*)

/* ---- In the background. The caller keeps all the arguments alive until the callback ---- */

typedef struct {
  OrtSession *session;
  const OrtRunOptions *options;
  const char *const *input_names, *const *output_names;
  const OrtValue *const *inputs;
  OrtValue **outputs;
  size_t input_count, output_count;
  RunAsyncCallbackFn callback;
  void *argument;
} background_run;

static void *run_in_background(void *argument) {
  const background_run b = *(background_run *)argument;
  free(argument);
  OrtStatus *status = Run(b.session, b.options, b.input_names, b.inputs, b.input_count, b.output_names,
                          b.output_count, b.outputs);
  ReleaseSession(b.session);
  b.callback(b.argument, b.outputs, status ? 0 : b.output_count, status);
  return NULL;
}

OrtStatus *RunAsync(OrtSession *session, const OrtRunOptions *options, const char *const *input_names,
                    const OrtValue *const *inputs, size_t input_count, const char *const *output_names,
                    size_t output_count, OrtValue **outputs, RunAsyncCallbackFn callback, void *argument) {
  NEED(session);
  NEED(callback);
  background_run *b = NULL;
  CHECK(give_copy(&(background_run){session, options, input_names, output_names, inputs, outputs, input_count,
                                    output_count, callback, argument},
                  sizeof *b, (void *)&b));
  pthread_t thread;
  share_session(session);
  if (pthread_create(&thread, NULL, run_in_background, b) == 0) return pthread_detach(thread), NULL;
  ReleaseSession(session);
  free(b);
  return FAILURE(ORT_FAIL, "no thread could be started for the run");
}
