#include "call.h"

#include "runtimes/shared/models.h"

call_form form_of_calls(const kern_model *model) {
  enum { MOST_UNINTERRUPTED_WORK = 1 << 26, BYTE_WORK = 16 }; /* in multiply-adds */
  call_form form = {model, count_tensors(kern_model_input, model),
                    .output_count = count_tensors(kern_model_output, model)};
  double work = 0;
  const kern_step_info *step = NULL;
  for (size_t i = 0; (step = kern_model_step(model, i)) != NULL; i++)
    work +=
        (double)step->multiply_adds + BYTE_WORK * ((double)step->input->bytes + (double)step->output->bytes);
  form.needs_runner = kern_model_needs_runner(model) || work > MOST_UNINTERRUPTED_WORK;
  return form;
}

void destroy_call(call *c) {
  for (size_t i = 0; c->makers && i < c->form->output_count; i++) Py_XDECREF(c->makers[i].arguments);
  release_spares(c->spares);
  kern_runner_destroy(c->runner);
  void *parts[] = {c->workspace, c->views, c->tensors, c->addresses, c->makers, c->blocks, c};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) PyMem_Free(parts[i]);
}

call *create_call(const call_form *form) {
  call *c = PyMem_Calloc(1, sizeof *c);
  if (c) {
    c->form = form;
    c->views = PyMem_Calloc(form->input_count + form->output_count, sizeof *c->views);
    c->tensors = PyMem_Calloc(form->input_count + form->output_count, sizeof *c->tensors);
    c->addresses = PyMem_Calloc(form->input_count + form->output_count, sizeof *c->addresses);
    c->makers = PyMem_Calloc(form->output_count, sizeof *c->makers);
    c->blocks = PyMem_Calloc(form->output_count, sizeof(block *));
    c->spares = create_spares(form->output_count);
    if (c->views && c->tensors && c->addresses && c->makers && c->blocks && c->spares) return c;
    destroy_call(c);
  }
  PyErr_NoMemory();
  return NULL;
}

/* ---- Inputs ---- */

typedef enum { UNUSABLE, OTHER_SHAPES, STORED_SHAPES } input_fit; /* from the worst */

static input_fit fit_of(const kern_tensor_info *stored, const kern_tensor *given) {
  if (given->rank != stored->rank) {
    if (stored->has_open_rank) return OTHER_SHAPES;
    bool is_scalar = stored->rank == 0;
    for (size_t axis = 0; axis < given->rank; axis++) is_scalar &= given->shape[axis] == 1;
    return is_scalar ? STORED_SHAPES : UNUSABLE;
  }
  input_fit fit = STORED_SHAPES;
  for (size_t axis = 0; axis < stored->rank; axis++) {
    if (given->shape[axis] == stored->shape[axis]) continue;
    if (!(stored->open_axes >> axis & 1)) return UNUSABLE;
    fit = OTHER_SHAPES;
  }
  return fit;
}

static input_fit read_inputs(call *c, PyObject *arrays) {
  const call_form *form = c->form;
  if (PyTuple_Size(arrays) != (Py_ssize_t)form->input_count) return UNUSABLE;
  input_fit fit = STORED_SHAPES;
  for (size_t i = 0; i < form->input_count; i++) {
    const kern_tensor_info *stored = kern_model_input(form->model, i);
    array_view *view = &c->views[i];
    if (!view_array(PyTuple_GetItem(arrays, (Py_ssize_t)i), stored->type, view)) return UNUSABLE;
    const input_fit own = fit_of(stored, &view->tensor);
    if (own < fit) fit = own;
    c->tensors[i] = view->tensor;
    c->addresses[i] = (void *)view->tensor.data;
  }
  return fit;
}

/* ---- Outputs ---- */

static void **output_addresses(const call *c) { return c->addresses + c->form->input_count; }
static kern_tensor *output_tensors(const call *c) { return c->tensors + c->form->input_count; }

/* The caller's own array for it, or NULL. */
static PyObject *place_of(const call_request *request, size_t index) {
  PyObject *place = request->places ? PyList_GetItem(request->places, (Py_ssize_t)index) : Py_None;
  return place == Py_None ? NULL : place;
}

static bool read_places(call *c, const call_request *request) {
  for (size_t i = 0; request->places && i < c->form->output_count; i++) {
    const kern_tensor_info *output = kern_model_output(c->form->model, i);
    if (place_of(request, i) &&
        !view_array(place_of(request, i), output->type, &c->views[c->form->input_count + i]))
      return raise_failure(
          REFUSE("the array for output \"%.128s\" has another type, or is not dense", output->name));
  }
  return true;
}

static kern_status check_place(const call *c, size_t index, const kern_tensor *result) {
  if (have_same_shape(&c->views[c->form->input_count + index].tensor, result)) return KERN_OK;
  return REFUSE("the array for output \"%.128s\" has another shape than the result",
                kern_model_output(c->form->model, index)->name);
}

/* A list with an item for each output: None if it is not wanted, and else what the function makes. */
static PyObject *list_outputs(call *c, const call_request *request,
                              PyObject *(*make)(call *c, size_t index)) {
  PyObject *list = PyList_New((Py_ssize_t)c->form->output_count);
  for (size_t i = 0; list && i < c->form->output_count; i++) {
    PyObject *item = request->wanted && !request->wanted[i]     ? Py_NewRef(Py_None)
                     : !place_of(request, i)                    ? make(c, i)
                     : check_place(c, i, &output_tensors(c)[i]) ? raise_failure(KERN_ERROR_ARGUMENT)
                                                                : Py_NewRef(place_of(request, i));
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item)) Py_CLEAR(list);
  }
  return list;
}

/* Before a run at the stored shapes. Its address goes to the call. */
static PyObject *make_stored_output(call *c, size_t index) {
  const kern_tensor_info *stored = kern_model_output(c->form->model, index);
  return make_array(&c->makers[index], &(kern_tensor){stored->type, stored->rank, stored->shape, NULL},
                    &output_addresses(c)[index]);
}

/* After any other run. It takes the block that the output lies in, or copies a small one. */
static PyObject *take_output(call *c, size_t index) {
  const kern_tensor *result = &output_tensors(c)[index];
  block *memory = c->blocks[index];
  c->blocks[index] = NULL;
  return memory ? adopt_array(memory, result) : copy_array(&c->makers[index], result);
}

/* ---- Runs. What they call has no GIL ---- */

typedef struct {
  const char *node_name, *node_type, *name, *kernel;
  double seconds;
} timed_step;

typedef struct {
  call *call;
  PyObject *arrays; /* NULL, or the outputs, which were made beforehand */
  watcher watcher;
  timed_step *steps;
  size_t step_count, step_room;
  bool lacks_memory, is_listening, has_misfit;
  bool overwrites_input; /* so it cannot start again after a signal */
} run;

static void *place_output(void *argument, size_t index, const kern_tensor *form, size_t bytes) {
  enum { LEAST_BLOCK_BYTES = 32 << 10 }; /* a smaller one is copied sooner than it is adopted */
  run *r = argument;
  call *c = r->call;
  void *given = output_addresses(c)[index];
  if (given && r->arrays == NULL && check_place(c, index, form) != KERN_OK) {
    r->has_misfit = true;
    kern_runner_cancel(c->runner);
    return NULL;
  }
  if (given || bytes < LEAST_BLOCK_BYTES) return given;
  c->blocks[index] = block_for_output(c->spares, index, bytes);
  return c->blocks[index] ? c->blocks[index]->data : NULL;
}

static void note_step(void *argument, const kern_step_info *step, double seconds) {
  run *r = argument;
  if (r->step_count == r->step_room) {
    timed_step *more = realloc(r->steps, (2 * r->step_room + 1) * sizeof *more);
    r->lacks_memory |= more == NULL;
    if (more == NULL) return;
    r->steps = more, r->step_room = 2 * r->step_room + 1;
  }
  r->steps[r->step_count++] = (timed_step){step->node_name, step->node_type, step->name,
                                           step->kernel ? step->kernel->name : NULL, seconds};
}

static bool report_steps(const run *r, PyObject *list) {
  if (r->lacks_memory) return PyErr_NoMemory();
  for (size_t i = 0; i < r->step_count; i++) {
    const timed_step *s = &r->steps[i];
    PyObject *item = Py_BuildValue("yyyyd", s->node_name, s->node_type, s->name, s->kernel, s->seconds);
    const bool is_added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    if (!is_added) return false;
  }
  return true;
}

/* The system calls for listening would take as long as a small model does. */
static void before_long_work(void *argument) {
  run *r = argument;
  r->is_listening = !r->overwrites_input && start_listening(r->call->runner);
  start_watching(&r->watcher);
}

static void use_places(run *r, const call_request *request) {
  const call *c = r->call;
  for (size_t i = 0; request->places && i < c->form->output_count; i++) {
    if (!place_of(request, i)) continue;
    void *place = output_addresses(c)[i] = (void *)c->views[c->form->input_count + i].tensor.data;
    for (size_t k = 0; k < c->form->input_count; k++) r->overwrites_input |= c->addresses[k] == place;
  }
}

static kern_status run_on_runner(run *r, const call_request *request) {
  call *c = r->call;
  if (c->runner == NULL) TRY(from_kern(kern_runner_create(c->form->model, &c->runner)));
  if (counts_its_runs(c->form->model)) TRY(number_next_run(c->runner, request->number));
  use_places(r, request);
  r->watcher = (watcher){request->stop, .runner = c->runner};
  const kern_run_options options = {
      sizeof options, request->wanted, place_output, request->steps ? note_step : NULL, r, before_long_work};
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_runner_run_with(c->runner, c->tensors, output_tensors(c), &options));
  stop_watching(&r->watcher);
  if (r->is_listening) stop_listening();
  return r->has_misfit ? KERN_ERROR_ARGUMENT : from_kern(status);
}

static kern_status run_directly(call *c) {
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_model_run(c->form->model, (const void *const *)c->addresses, output_addresses(c),
                                     c->workspace));
  return from_kern(status);
}

PyObject *make_call(call *c, call_request *request) {
  const input_fit fit = read_inputs(c, request->arrays);
  if (fit == UNUSABLE || !read_places(c, request)) return NULL;

  const call_form *form = c->form;
  const bool knows_shapes = fit == STORED_SHAPES && !kern_model_needs_runner(form->model) && !request->places,
             is_direct = knows_shapes && !form->needs_runner && !request->wanted && !request->steps;
  if (is_direct && !c->workspace && !(c->workspace = PyMem_Malloc(kern_model_workspace_size(form->model))))
    return PyErr_NoMemory();
  memset((void *)output_addresses(c), 0, form->output_count * sizeof(void *));
  run r = {c, .arrays = knows_shapes ? list_outputs(c, request, make_stored_output) : NULL};
  if (knows_shapes && !r.arrays) return NULL;

  const kern_status status = is_direct ? run_directly(c) : run_on_runner(&r, request);
  request->was_interrupted = status == KERN_ERROR_CANCELLED && r.is_listening && !is_raised(request->stop);
  if (status && !request->was_interrupted) raise_failure(status);
  PyObject *outputs = status || !report_steps(&r, request->steps) ? NULL
                      : r.arrays                                  ? Py_NewRef(r.arrays)
                                                                  : list_outputs(c, request, take_output);
  for (size_t i = 0; !r.arrays && i < form->output_count; i++)
    release_block(c->blocks[i]), c->blocks[i] = NULL;
  Py_XDECREF(r.arrays);
  free(r.steps);
  return outputs;
}
