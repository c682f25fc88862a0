#include "call.h"

call_form form_of_calls(const kern_model *model) {
  enum { MOST_UNINTERRUPTED_WORK = 1 << 26, BYTE_WORK = 16 }; /* in multiply-adds */
  call_form form = {.model = model};
  while (kern_model_input(model, form.input_count)) form.input_count++;
  while (kern_model_output(model, form.output_count)) form.output_count++;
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
  Py_XDECREF(c->spares_owner);
  kern_runner_destroy(c->runner);
  void *blocks[] = {c->workspace, c->views, c->tensors, c->addresses, c->makers, c};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) PyMem_Free(blocks[i]);
}

call *create_call(const call_form *form) {
  call *c = PyMem_Calloc(1, sizeof *c);
  if (c) {
    c->form = form;
    c->views = PyMem_Calloc(form->input_count, sizeof *c->views);
    c->tensors = PyMem_Calloc(form->input_count + form->output_count, sizeof *c->tensors);
    c->addresses = PyMem_Calloc(form->input_count + form->output_count, sizeof *c->addresses);
    c->makers = PyMem_Calloc(form->output_count, sizeof *c->makers);
    c->spares_owner = create_spares(form->output_count, &c->spares);
    if (c->views && c->tensors && c->addresses && c->makers && c->spares_owner) return c;
    destroy_call(c);
  }
  PyErr_NoMemory();
  return NULL;
}

kern_status make_runner(call *c) {
  return c->runner ? KERN_OK : kern_runner_create(c->form->model, &c->runner);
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

/* A list with an item for each output: None if it is not wanted, and else what the function makes. */
static PyObject *list_outputs(call *c, const bool *wanted, PyObject *(*make)(call *c, size_t index)) {
  PyObject *list = PyList_New((Py_ssize_t)c->form->output_count);
  for (size_t i = 0; list && i < c->form->output_count; i++) {
    PyObject *item = wanted == NULL || wanted[i] ? make(c, i) : Py_NewRef(Py_None);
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
  void **block = &output_addresses(c)[index], *data = NULL;
  if (*block) return *block = NULL, adopt_array(c->spares_owner, index, result);
  PyObject *array = make_array(&c->makers[index], result, &data);
  if (array && c->makers[index].bytes) memcpy(data, result->data, c->makers[index].bytes);
  return array;
}

/* ---- Runs. What they call has no GIL ---- */

typedef struct {
  const char *node_name, *node_type, *name, *kernel;
  double seconds;
} timed_step;

typedef struct {
  call *call;
  PyObject *arrays; /* NULL, or the outputs, which were made beforehand */
  timed_step *steps;
  size_t step_count, step_room;
  bool lacks_memory, is_listening;
} run;

static void *place_output(void *argument, size_t index, const kern_tensor *form, size_t bytes) {
  enum { LEAST_BLOCK_BYTES = 32 << 10 }; /* a smaller one is copied sooner than it is adopted */
  const run *r = argument;
  void **address = &output_addresses(r->call)[index];
  (void)form;
  if (r->arrays == NULL && bytes >= LEAST_BLOCK_BYTES)
    *address = memory_for_output(r->call->spares, index, bytes);
  return *address;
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

/* Its system calls would take as long as a small model does. */
static void listen_for_interrupts(void *argument) {
  run *r = argument;
  r->is_listening = start_listening(r->call->runner);
}

static kern_status run_on_runner(run *r, const call_request *request) {
  call *c = r->call;
  kern_status status = make_runner(c);
  if (status) return status;
  const kern_run_options options = {
      sizeof options,       request->wanted, place_output, request->steps ? note_step : NULL, r,
      listen_for_interrupts};
  WITHOUT_GIL(status, kern_runner_run_with(c->runner, c->tensors, output_tensors(c), &options));
  if (r->is_listening) stop_listening();
  return status;
}

static kern_status run_directly(call *c) {
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_model_run(c->form->model, (const void *const *)c->addresses, output_addresses(c),
                                     c->workspace));
  return status;
}

PyObject *make_call(call *c, call_request *request) {
  const input_fit fit = read_inputs(c, request->arrays);
  if (fit == UNUSABLE) return NULL;

  const call_form *form = c->form;
  const bool knows_shapes = fit == STORED_SHAPES && !kern_model_needs_runner(form->model),
             is_direct = knows_shapes && !form->needs_runner && !request->wanted && !request->steps;
  if (is_direct && !c->workspace && !(c->workspace = PyMem_Malloc(kern_model_workspace_size(form->model))))
    return PyErr_NoMemory();
  memset((void *)output_addresses(c), 0, form->output_count * sizeof(void *));
  run r = {c, .arrays = knows_shapes ? list_outputs(c, request->wanted, make_stored_output) : NULL};
  if (knows_shapes && !r.arrays) return NULL;

  const kern_status status = is_direct ? run_directly(c) : run_on_runner(&r, request);
  request->was_interrupted = status == KERN_ERROR_CANCELLED;
  if (status && !request->was_interrupted) raise_status(status);
  PyObject *outputs = status || !report_steps(&r, request->steps) ? NULL
                      : r.arrays                                  ? Py_NewRef(r.arrays)
                                 : list_outputs(c, request->wanted, take_output);
  for (size_t i = 0; !r.arrays && i < form->output_count; i++) free(output_addresses(c)[i]);
  Py_XDECREF(r.arrays);
  free(r.steps);
  return outputs;
}
