/* The base class of libkern.Model, which makes it callable without a line of Python in between. */
#include "native.h"

/* What one call needs for itself. A caller keeps as many as there ever were calls at once. */
typedef struct call {
  struct call *next_idle;
  void *workspace;     /* for the stored shapes; made on first use, as is the runner */
  kern_runner *runner; /* for other shapes, and for state */
  /* Each has the inputs, and then the outputs. */
  array_view *views;
  kern_tensor *tensors;
  void **addresses;
  array_maker *makers; /* of the outputs */
} call;

typedef struct {
  PyObject head;
  PyObject *owner; /* the model's handle */
  const kern_model *model;
  size_t input_count, output_count;
  bool needs_runner;
  PyThread_type_lock turn; /* only with state, where calls wait for each other and so share one runner */
  call *idle;              /* guarded by the GIL */
} caller;

static void free_call(const caller *self, call *c) {
  for (size_t i = 0; c->makers && i < self->output_count; i++) Py_XDECREF(c->makers[i].arguments);
  kern_runner_destroy(c->runner);
  void *blocks[] = {c->workspace, c->views, c->tensors, c->addresses, c->makers, c};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) PyMem_Free(blocks[i]);
}

static call *take_call(caller *self) {
  call *c = self->idle;
  if (c) {
    self->idle = c->next_idle;
    return c;
  }
  c = PyMem_Calloc(1, sizeof *c);
  if (c) {
    c->views = PyMem_Calloc(self->input_count, sizeof *c->views);
    c->tensors = PyMem_Calloc(self->input_count + self->output_count, sizeof *c->tensors);
    c->addresses = PyMem_Calloc(self->input_count + self->output_count, sizeof *c->addresses);
    c->makers = PyMem_Calloc(self->output_count, sizeof *c->makers);
    if (c->views && c->tensors && c->addresses && c->makers) return c;
    free_call(self, c);
  }
  PyErr_NoMemory();
  return NULL;
}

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

static input_fit read_inputs(const caller *self, call *c, PyObject *arrays) {
  if (PyTuple_Size(arrays) != (Py_ssize_t)self->input_count) return UNUSABLE;
  input_fit fit = STORED_SHAPES;
  for (size_t i = 0; i < self->input_count; i++) {
    const kern_tensor_info *stored = kern_model_input(self->model, i);
    array_view *view = &c->views[i];
    if (!view_array(PyTuple_GetItem(arrays, (Py_ssize_t)i), stored->type, view)) return UNUSABLE;
    const input_fit own = fit_of(stored, &view->tensor);
    if (own < fit) fit = own;
    c->tensors[i] = view->tensor;
    c->addresses[i] = (void *)view->tensor.data;
  }
  return fit;
}

/* A list of new arrays, of the shapes in the call's tensors. Their addresses go to the call. */
static PyObject *make_outputs(const caller *self, call *c) {
  PyObject *list = PyList_New((Py_ssize_t)self->output_count);
  for (size_t i = 0, place = self->input_count; list && i < self->output_count; i++, place++) {
    PyObject *array = make_array(&c->makers[i], &c->tensors[place], &c->addresses[place]);
    if (!array || PyList_SetItem(list, (Py_ssize_t)i, array)) Py_CLEAR(list);
  }
  return list;
}

static PyObject *run_directly(const caller *self, call *c) {
  if (!c->workspace) c->workspace = PyMem_Malloc(kern_model_workspace_size(self->model));
  if (!c->workspace) return PyErr_NoMemory();
  for (size_t i = 0; i < self->output_count; i++) {
    const kern_tensor_info *stored = kern_model_output(self->model, i);
    c->tensors[self->input_count + i] = (kern_tensor){stored->type, stored->rank, stored->shape, NULL};
  }
  PyObject *outputs = make_outputs(self, c);
  if (!outputs) return NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_model_run(self->model, (const void *const *)c->addresses,
                                     c->addresses + self->input_count, c->workspace));
  if (!status) return outputs;
  Py_DECREF(outputs);
  return raise_status(status);
}

static kern_status make_runner(const caller *self, call *c) {
  return c->runner ? KERN_OK : kern_runner_create(self->model, &c->runner);
}

static PyObject *run_on_runner(const caller *self, call *c) {
  kern_status status = make_runner(self, c);
  if (!status) WITHOUT_GIL(status, kern_runner_run(c->runner, c->tensors, c->tensors + self->input_count));
  PyObject *outputs = status ? raise_status(status) : make_outputs(self, c);
  for (size_t i = 0, place = self->input_count; outputs && i < self->output_count; i++, place++)
    if (c->makers[i].bytes) memcpy(c->addresses[place], c->tensors[place].data, c->makers[i].bytes);
  return outputs;
}

typedef PyObject *call_action(const caller *self, call *c, PyObject *arguments);

static PyObject *in_turn(caller *self, call_action *action, PyObject *arguments) {
  wait_for_turn(self->turn);
  call *c = take_call(self);
  PyObject *result = c ? action(self, c, arguments) : NULL;
  if (c) {
    c->next_idle = self->idle;
    self->idle = c;
  }
  end_turn(self->turn);
  return result;
}

/* Returns NULL without an exception if the arrays cannot be used as they are. */
static PyObject *run(const caller *self, call *c, PyObject *arrays) {
  const input_fit fit = read_inputs(self, c, arrays);
  if (fit == UNUSABLE) return NULL;
  return fit == OTHER_SHAPES || self->needs_runner ? run_on_runner(self, c) : run_directly(self, c);
}

static PyObject *call_model(PyObject *object, PyObject *arguments, PyObject *keywords) {
  caller *self = (caller *)object;
  if (!self->model) return PyErr_Format(PyExc_TypeError, "the model was never loaded");
  if (keywords && PyDict_Size(keywords))
    return PyErr_Format(PyExc_TypeError, "the model takes no keywords; its run() takes inputs by name");
  PyObject *outputs = in_turn(self, run, arguments);
  if (outputs || PyErr_Occurred()) return outputs;
  /* The subclass makes usable arrays of them, or says what is wrong. */
  PyObject *arrays = PyObject_CallMethod(object, "_checked_inputs", "(O)", arguments);
  outputs = arrays ? in_turn(self, run, arrays) : NULL;
  Py_XDECREF(arrays);
  /* Only a lack of memory can keep a checked array from being read. */
  return outputs || PyErr_Occurred() ? outputs : PyErr_NoMemory();
}

static PyObject *reset(PyObject *object, PyObject *unused) {
  (void)unused;
  const caller *self = (caller *)object;
  wait_for_turn(self->turn);
  if (self->turn && self->idle) kern_runner_reset(self->idle->runner);
  end_turn(self->turn);
  Py_RETURN_NONE;
}

static PyObject *copy_state(const caller *self, call *c, PyObject *arguments) {
  size_t index = 0;
  kern_tensor state;
  if (!PyArg_ParseTuple(arguments, "n", &index)) return NULL;
  kern_status status = make_runner(self, c);
  if (!status) status = kern_runner_get_state(c->runner, index, &state);
  if (status) return raise_status(status);
  array_maker maker = {0};
  void *data = NULL;
  PyObject *array = make_array(&maker, &state, &data);
  if (array && maker.bytes) memcpy(data, state.data, maker.bytes);
  Py_XDECREF(maker.arguments);
  return array;
}

static PyObject *replace_state(const caller *self, call *c, PyObject *arguments) {
  size_t index = 0;
  PyObject *array = NULL;
  array_view view;
  if (!PyArg_ParseTuple(arguments, "nO", &index, &array)) return NULL;
  const kern_tensor_info *stored = kern_model_state(self->model, index);
  if (array != Py_None && !(stored && view_array(array, stored->type, &view)))
    return PyErr_Format(PyExc_ValueError, "that is no value for state %zu", index);
  const kern_status status = make_runner(self, c);
  return none_or_raise(
      status ? status : kern_runner_set_state(c->runner, index, array == Py_None ? NULL : &view.tensor));
}

static PyObject *get_state(PyObject *object, PyObject *arguments) {
  return in_turn((caller *)object, copy_state, arguments);
}
static PyObject *set_state(PyObject *object, PyObject *arguments) {
  return in_turn((caller *)object, replace_state, arguments);
}

static PyObject *attach(PyObject *object, PyObject *owner) {
  caller *self = (caller *)object;
  void *model = NULL;
  if (self->model) return PyErr_Format(PyExc_TypeError, "the model is loaded already");
  if (!to_pointer(owner, &model)) return NULL;
  if (kern_model_has_state(model) && !(self->turn = PyThread_allocate_lock())) return PyErr_NoMemory();
  self->owner = Py_NewRef(owner);
  self->model = model;
  self->needs_runner = kern_model_needs_runner(model) != NULL;
  while (kern_model_input(model, self->input_count)) self->input_count++;
  while (kern_model_output(model, self->output_count)) self->output_count++;
  Py_RETURN_NONE;
}

static void release_caller(PyObject *object) {
  caller *self = (caller *)object;
  while (self->idle) free_call(self, take_call(self));
  if (self->turn) PyThread_free_lock(self->turn);
  Py_XDECREF(self->owner);
  PyTypeObject *type = Py_TYPE(object);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF((PyObject *)type);
}

static PyMethodDef methods[] = {
    {"_attach", attach, METH_O, NULL},
    {"_get_state", get_state, METH_VARARGS, NULL},
    {"_set_state", set_state, METH_VARARGS, NULL},
    {"reset", reset, METH_NOARGS, "Sets the state to what it was before the first call."},
    {"__reduce__", refuse_pickling, METH_NOARGS, NULL},
    {0}};
static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew},
                              {Py_tp_call, call_model},
                              {Py_tp_dealloc, release_caller},
                              {Py_tp_methods, methods},
                              {0}};
PyType_Spec caller_spec = {"libkern._native.Caller", sizeof(caller), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
