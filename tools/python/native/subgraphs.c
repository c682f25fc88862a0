/* runtimes/shared/subgraph.h, for libkern.interpreter. Its calls take turns, so misuse by threads cannot
 * crash.
 *
 * To give an inner tensor, Python repeats the last run. So that run's inputs are kept. They share the inputs'
 * own memory until that may change. */
#include "native.h"

#include "runtimes/shared/models.h"
#include "runtimes/shared/subgraph.h"

typedef struct {
  PyObject head;
  PyObject *file;
  subgraph *graph;
  PyThread_type_lock turn;
  block **last_inputs; /* all NULL if there has been no run since a resize */
  spares *spares;      /* for the inputs */
  array_maker maker;   /* of copies */
  bool is_listening;
} holder;

/* ---- The last run's inputs ---- */

static void forget_inputs(holder *self) {
  for (size_t i = 0; i < self->graph->inputs.count; i++)
    release_block(self->last_inputs[i]), self->last_inputs[i] = NULL;
}

static block *copy_input(holder *self, size_t place) {
  const held_tensor *input = &self->graph->inputs.items[place];
  block *copy = block_for_output(self->spares, place, input->bytes);
  if (copy) memcpy(copy->data, input->memory->data, input->bytes);
  return copy;
}

/* Memory that an array views may change at any time. */
static kern_status keep_inputs(holder *self) {
  forget_inputs(self);
  for (size_t i = 0; i < self->graph->inputs.count; i++) {
    block *memory = self->graph->inputs.items[i].memory;
    self->last_inputs[i] = memory->references > 1 ? copy_input(self, i) : share_block(memory);
    if (self->last_inputs[i] == NULL) return forget_inputs(self), OUT_OF_MEMORY;
  }
  return KERN_OK;
}

static kern_status before_writing(holder *self, held_tensor *t, bool keeps_values) {
  const held_list *inputs = &self->graph->inputs;
  if (find_held(inputs, t->stored->index) != t) return KERN_OK;
  const size_t place = (size_t)(t - inputs->items);
  if (self->last_inputs[place] != t->memory) return KERN_OK;
  block *own = keeps_values ? copy_input(self, place) : block_for_output(self->spares, place, t->bytes);
  if (own == NULL) return OUT_OF_MEMORY;
  release_block(t->memory);
  t->memory = own;
  return KERN_OK;
}

/* ---- Tensors, by their indices in the file ---- */

/* NULL if the graph does not hold it. */
static held_tensor *find_tensor(subgraph *g, size_t index) {
  held_tensor *t = find_held(&g->inputs, index);
  if (t || (t = find_held(&g->variables, index)) != NULL) return t;
  if ((t = find_held(&g->outputs, index)) != NULL && g->needs_trial) {
    PyThreadState *thread_state = PyEval_SaveThread();
    find_output_shapes(g);
    PyEval_RestoreThread(thread_state);
  }
  return t;
}

static kern_status find_with_memory(subgraph *g, size_t index, held_tensor **found) {
  *found = find_tensor(g, index);
  if (!g->is_allocated) return REFUSE("call allocate_tensors() first");
  return *found && (*found)->memory == NULL ? show_variable(g, *found) : KERN_OK;
}

static PyObject *shape_of(holder *self, PyObject *arguments) {
  size_t index = 0;
  if (!PyArg_ParseTuple(arguments, "n", &index)) return NULL;
  const held_tensor *t = find_tensor(self->graph, index);
  return t ? shape_tuple(t->rank, t->shape) : Py_NewRef(Py_None);
}

static PyObject *get_tensor(holder *self, PyObject *arguments) {
  size_t index = 0;
  int is_view = 0;
  held_tensor *t = NULL;
  if (!PyArg_ParseTuple(arguments, "np", &index, &is_view)) return NULL;
  kern_status status = find_with_memory(self->graph, index, &t);
  if (status == KERN_OK && t && is_view) status = before_writing(self, t, true);
  if (status || t == NULL) return none_or_raise_failure(status);
  const kern_tensor form = tensor_of(t);
  if (is_view) return adopt_array(share_block(t->memory), &form);
  return copy_array(&self->maker, &form);
}

static PyObject *set_tensor(holder *self, PyObject *arguments) {
  size_t index = 0;
  PyObject *array = NULL;
  held_tensor *t = NULL;
  array_view given;
  if (!PyArg_ParseTuple(arguments, "nO", &index, &array)) return NULL;
  kern_status status = find_with_memory(self->graph, index, &t);
  if (status) return raise_failure(status);
  const bool is_settable =
      find_held(&self->graph->inputs, index) || find_held(&self->graph->variables, index);
  if (!is_settable || !view_array(array, t->type, &given) ||
      !have_same_shape(&given.tensor, &(kern_tensor){.rank = t->rank, t->shape}))
    Py_RETURN_FALSE;
  if ((status = before_writing(self, t, false)) != KERN_OK) return raise_failure(status);
  memmove(t->memory->data, given.tensor.data, t->bytes);
  Py_RETURN_TRUE;
}

static PyObject *list_indices(const held_list *list) {
  size_t indices[KERN_MAX_MODEL_VARIABLES];
  for (size_t i = 0; i < list->count; i++) indices[i] = list->items[i].stored->index;
  return shape_tuple(list->count, indices);
}

static PyObject *describe(holder *self, PyObject *arguments) {
  (void)arguments;
  const subgraph *g = self->graph;
  return Py_BuildValue("NNNN", list_indices(&g->inputs), list_indices(&g->outputs),
                       list_indices(&g->variables), PyBool_FromLong(kern_model_has_state(g->model)));
}

/* ---- Resizing and running. Python has checked the lists of numbers, which are arrays of size_t ---- */

static PyObject *resize(holder *self, PyObject *arguments) {
  size_t index = 0, rank = 0;
  const size_t *shape = NULL;
  int strict = 0;
  if (!PyArg_ParseTuple(arguments, "nnO&p", &index, &rank, to_data, &shape, &strict)) return NULL;
  const kern_status status =
      resize_input(self->graph, find_held(&self->graph->inputs, index), rank, shape, strict);
  if (!self->graph->is_allocated) forget_inputs(self);
  return none_or_raise_failure(status);
}

static PyObject *give_outputs(holder *self, PyObject *arguments) {
  size_t count = 0;
  const size_t *indices = NULL;
  kern_status status = KERN_OK;
  if (!PyArg_ParseTuple(arguments, "nO&", &count, to_data, &indices)) return NULL;
  WITHOUT_GIL(status, choose_outputs(self->graph, indices, count));
  return none_or_raise_failure(status);
}

static PyObject *allocate(holder *self, PyObject *arguments) {
  (void)arguments;
  kern_status status = KERN_OK;
  const bool is_anew = !self->graph->is_allocated;
  if (is_anew) WITHOUT_GIL(status, allocate_tensors(self->graph));
  return status ? raise_failure(status) : PyBool_FromLong(is_anew);
}

static PyObject *reset(holder *self, PyObject *arguments) {
  (void)arguments;
  reset_variables(self->graph);
  Py_RETURN_NONE;
}

static void listen_for_interrupts(void *argument) {
  holder *self = argument;
  self->is_listening = start_listening(self->graph->runner);
}

static PyObject *run(holder *self, PyObject *arguments) {
  int repeats = 0;
  if (!PyArg_ParseTuple(arguments, "p", &repeats)) return NULL;
  if (!self->graph->is_allocated) return raise_failure(REFUSE("call allocate_tensors() first"));
  const invocation how = {repeats && self->last_inputs[0] ? self->last_inputs : NULL, listen_for_interrupts,
                          self};
  kern_status status = KERN_OK;
  self->is_listening = false;
  WITHOUT_GIL(status, invoke(self->graph, how));
  if (self->is_listening) stop_listening();
  if (status == KERN_OK && !repeats) status = keep_inputs(self);
  return status && status != KERN_ERROR_CANCELLED ? raise_failure(status)
                                                  : PyBool_FromLong(status == KERN_OK);
}

/* ---- The type ---- */

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *file = NULL;
  size_t index = 0, length = 0;
  const char *signature = NULL;
  if (!PyArg_ParseTuple(arguments, "O!nz#", handle_type, &file, &index, &signature, &length)) return NULL;
  holder *self = (holder *)PyType_GenericAlloc(type, 0);
  if (self == NULL) return NULL;
  self->file = Py_NewRef(file);
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, create_subgraph(((handle *)file)->pointer, index, signature, &self->graph));
  if (status == KERN_OK) {
    self->turn = PyThread_allocate_lock();
    self->spares = create_spares(self->graph->inputs.count);
    self->last_inputs = PyMem_Calloc(self->graph->inputs.count + 1, sizeof(block *));
    if (self->turn && self->spares && self->last_inputs) return &self->head;
  }
  Py_DECREF(&self->head);
  return status ? raise_failure(status) : PyErr_NoMemory();
}

static void release(PyObject *object) {
  holder *self = (holder *)object;
  if (self->last_inputs) forget_inputs(self);
  if (self->turn) PyThread_free_lock(self->turn);
  PyMem_Free(self->last_inputs);
  release_spares(self->spares);
  destroy_subgraph(self->graph);
  Py_XDECREF(self->maker.arguments);
  Py_XDECREF(self->file);
  release_instance(object);
}

#define METHODS                                                                                              \
  X(describe)                                                                                                \
  X(shape_of)                                                                                                \
  X(get_tensor)                                                                                              \
  X(set_tensor)                                                                                              \
  X(resize)                                                                                                  \
  X(give_outputs)                                                                                            \
  X(allocate)                                                                                                \
  X(reset)                                                                                                   \
  X(run)

#define X(name)                                                                                              \
  static PyObject *name##_in_turn(PyObject *object, PyObject *arguments) {                                   \
    holder *self = (holder *)object;                                                                         \
    wait_for_turn(self->turn);                                                                               \
    PyObject *result = name(self, arguments);                                                                \
    end_turn(self->turn);                                                                                    \
    return result;                                                                                           \
  }
METHODS
#undef X

#define X(name) {#name, name##_in_turn, METH_VARARGS, NULL},
static PyMethodDef methods[] = {METHODS{"__reduce__", refuse_pickling, METH_NOARGS, NULL}, {0}};
static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, release}, {Py_tp_methods, methods}, {0}};
PyType_Spec subgraph_spec = {"libkern._native.Subgraph", sizeof(holder), 0, Py_TPFLAGS_DEFAULT, slots};
