/* The base class of libkern.Model, which makes it callable without a line of Python in between. */
#include "call.h"

#include "runtimes/shared/models.h"

typedef struct {
  PyObject head;
  PyObject *owner; /* the model's handle */
  call_form form;
  PyThread_type_lock turn; /* only with state, where calls wait for each other and so share one runner */
  /* The GIL guards these. */
  call *idle;
  int64_t run_count;
} caller;

static call *take_call(caller *self) {
  call *c = self->idle;
  if (c) self->idle = c->next_idle;
  return c ? c : create_call(&self->form);
}

static PyObject *run_in_turn(caller *self, call_request *request) {
  wait_for_turn(self->turn);
  call *c = take_call(self);
  request->number = self->run_count++;
  PyObject *result = c ? make_call(c, request) : NULL;
  if (!result && self->run_count == request->number + 1) self->run_count--; /* a failure leaves the state */
  if (c) {
    c->next_idle = self->idle;
    self->idle = c;
  }
  end_turn(self->turn);
  return result;
}

/* Python's handler of a signal runs outside the turn, since it may call the model too. If it raises nothing,
 * the run starts again. */
static PyObject *run_to_the_end(caller *self, call_request *request) {
  PyObject *outputs = NULL;
  do {
    request->was_interrupted = false;
    outputs = run_in_turn(self, request);
  } while (request->was_interrupted && PyErr_CheckSignals() == 0);
  return outputs;
}

static PyObject *check_and_run(PyObject *object, call_request request) {
  caller *self = (caller *)object;
  if (!self->form.model) return PyErr_Format(PyExc_TypeError, "the model was never loaded");
  PyObject *outputs = run_to_the_end(self, &request);
  if (outputs || PyErr_Occurred()) return outputs;

  /* The subclass makes usable arrays of them, or says what is wrong. */
  request.arrays = PyObject_CallMethod(object, "_checked_inputs", "(O)", request.arrays);
  outputs = request.arrays ? run_to_the_end(self, &request) : NULL;
  Py_XDECREF(request.arrays);
  /* Only a lack of memory can keep a checked array from being read. */
  return outputs || PyErr_Occurred() ? outputs : PyErr_NoMemory();
}

static PyObject *call_model(PyObject *object, PyObject *arguments, PyObject *keywords) {
  if (keywords && PyDict_Size(keywords))
    return PyErr_Format(PyExc_TypeError, "the model takes no keywords; its run() takes inputs by name");
  return check_and_run(object, (call_request){.arrays = arguments});
}

static PyObject *call_with(PyObject *object, PyObject *arguments) {
  call_request request = {0};
  Py_ssize_t count = 0;
  if (!PyArg_ParseTuple(arguments, "O!z#O&O", &PyTuple_Type, &request.arrays, &request.wanted, &count,
                        to_pointer, &request.stop, &request.places))
    return NULL;
  if (request.places == Py_None) request.places = NULL;
  return check_and_run(object, request);
}

static PyObject *time_steps(PyObject *object, PyObject *arguments) {
  PyObject *steps = PyList_New(0),
           *outputs = steps ? check_and_run(object, (call_request){arguments, .steps = steps}) : NULL;
  if (!outputs) Py_CLEAR(steps);
  Py_XDECREF(outputs);
  return steps;
}

static PyObject *reset(PyObject *object, PyObject *unused) {
  (void)unused;
  caller *self = (caller *)object;
  wait_for_turn(self->turn);
  if (self->turn && self->idle) kern_runner_reset(self->idle->runner);
  self->run_count = 0;
  end_turn(self->turn);
  Py_RETURN_NONE;
}

static PyObject *count_compilations(PyObject *object, PyObject *unused) {
  (void)unused;
  size_t count = 0;
  for (const call *c = ((caller *)object)->idle; c; c = c->next_idle)
    count += kern_runner_compilations(c->runner);
  return PyLong_FromSize_t(count);
}

static PyObject *attach(PyObject *object, PyObject *owner) {
  caller *self = (caller *)object;
  void *model = NULL;
  if (self->form.model) return PyErr_Format(PyExc_TypeError, "the model is loaded already");
  if (!to_pointer(owner, &model)) return NULL;
  const bool takes_turns = kern_model_has_state(model) && !counts_its_runs(model);
  if (takes_turns && !(self->turn = PyThread_allocate_lock())) return PyErr_NoMemory();
  self->owner = Py_NewRef(owner);
  self->form = form_of_calls(model);
  Py_RETURN_NONE;
}

static void release_caller(PyObject *object) {
  caller *self = (caller *)object;
  while (self->idle) destroy_call(take_call(self));
  if (self->turn) PyThread_free_lock(self->turn);
  Py_XDECREF(self->owner);
  release_instance(object);
}

static PyMethodDef methods[] = {
    {"_attach", attach, METH_O, NULL},
    {"_call_with", call_with, METH_VARARGS, NULL},
    {"_time_steps", time_steps, METH_VARARGS, NULL},
    {"reset", reset, METH_NOARGS, "Sets the state to what it was before the first call."},
    {"compilations", count_compilations, METH_NOARGS,
     "How often calls with new shapes have had to compile it."},
    {"__reduce__", refuse_pickling, METH_NOARGS, NULL},
    {0}};
static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew},
                              {Py_tp_call, call_model},
                              {Py_tp_dealloc, release_caller},
                              {Py_tp_methods, methods},
                              {0}};
PyType_Spec caller_spec = {"libkern._native.Caller", sizeof(caller), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
