/* Loads a model, and tells what it holds. Names are passed on as bytes. */
#include "native.h"

static bool read_outputs(PyObject *list, const char **names) {
  for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
    names[i] = PyBytes_AsString(PyList_GetItem(list, i));
    if (!names[i]) return false;
  }
  return true;
}

/* Each is None, or an array of size_t. */
static bool read_shapes(PyObject *list, kern_tensor *shapes) {
  for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
    PyObject *array = PyList_GetItem(list, i);
    void *sizes = NULL;
    if (!to_data(array, &sizes)) return false;
    shapes[i] = (kern_tensor){.rank = sizes ? (size_t)PyObject_Length(array) : 0, .shape = sizes};
  }
  return true;
}

static PyObject *load(PyObject *module, PyObject *arguments) {
  (void)module;
  void *ctx = NULL;
  const char *source = NULL;
  size_t size = 0;
  int is_path = 0;
  PyObject *outputs = NULL, *input_shapes = NULL;
  kern_model_options options = {.struct_size = sizeof options};
  if (!PyArg_ParseTuple(arguments, "O&y#p(nzO!O!nn)", to_pointer, &ctx, &source, &size, &is_path,
                        &options.flags, &options.signature, &PyList_Type, &outputs, &PyList_Type,
                        &input_shapes, &options.max_turns, &options.max_memory))
    return NULL;
  options.output_count = (size_t)PyList_Size(outputs);
  options.input_shape_count = (size_t)PyList_Size(input_shapes);
  const char **names = PyMem_Calloc(options.output_count, sizeof *names);
  kern_tensor *shapes = PyMem_Calloc(options.input_shape_count, sizeof *shapes);
  options.outputs = names;
  options.input_shapes = shapes;
  PyObject *result = NULL;
  if (!names || !shapes) {
    PyErr_NoMemory();
  } else if (read_outputs(outputs, names) && read_shapes(input_shapes, shapes)) {
    kern_model *model = NULL;
    kern_status status = KERN_OK;
    WITHOUT_GIL(status, is_path ? kern_model_load(ctx, source, &options, &model)
                                : kern_model_load_bytes(ctx, source, size, &options, &model));
    result = handle_or_raise(status, MODEL, model);
  }
  PyMem_Free(names);
  PyMem_Free(shapes);
  return result;
}

static PyObject *axis_names_of(const kern_tensor_info *t) {
  PyObject *names = PyTuple_New((Py_ssize_t)t->rank);
  for (size_t axis = 0; names && axis < t->rank; axis++) {
    PyObject *name = Py_BuildValue("y", t->axis_names ? t->axis_names[axis] : NULL);
    if (!name || PyTuple_SetItem(names, (Py_ssize_t)axis, name)) Py_CLEAR(names);
  }
  return names;
}

/* In the order of _loading.Stored. None past the end of a list, as for the functions below. */
static PyObject *tensor_or_none(const kern_tensor_info *t) {
  if (!t) Py_RETURN_NONE;
  return Py_BuildValue(
      "yiNnfinIyNyny#y#nnn", t->name, (int)t->type, shape_tuple(t->rank, t->shape), t->bytes,
      (double)t->scale, (int)t->zero_point, t->index, (unsigned)t->open_axes, t->signature_name,
      axis_names_of(t), t->stored_type, t->graph, t->scales ? (const char *)t->scales : "",
      t->scale_count * sizeof *t->scales, t->zero_points ? (const char *)t->zero_points : "",
      t->scale_count * sizeof *t->zero_points, t->scale_axis, t->is_computed, t->has_open_rank);
}

static PyObject *signature_or_none(const char *name) { return Py_BuildValue("y", name); }

static PyObject *metadata_or_none(const kern_metadata *entry) {
  if (!entry) Py_RETURN_NONE;
  return Py_BuildValue("y#y#n", entry->key, entry->key_bytes, entry->value, entry->value_bytes,
                       entry->is_custom);
}

/* Defines `name`(model, index), which converts what kern_`name` gives. */
#define LIST_FUNCTION(name, convert)                                                                         \
  static PyObject *name(PyObject *module, PyObject *arguments) {                                             \
    (void)module;                                                                                            \
    void *model = NULL;                                                                                      \
    size_t index = 0;                                                                                        \
    return PyArg_ParseTuple(arguments, "O&n", to_pointer, &model, &index)                                    \
               ? convert(kern_##name(model, index))                                                          \
               : NULL;                                                                                       \
  }
LIST_FUNCTION(model_input, tensor_or_none)
LIST_FUNCTION(model_output, tensor_or_none)
LIST_FUNCTION(model_state, tensor_or_none)
LIST_FUNCTION(model_tensor, tensor_or_none)
LIST_FUNCTION(model_signature, signature_or_none)
LIST_FUNCTION(model_metadata, metadata_or_none)

static PyObject *state_and_workspace(PyObject *module, PyObject *object) {
  (void)module;
  void *model = NULL;
  if (!to_pointer(object, &model)) return NULL;
  return Py_BuildValue("Nn", PyBool_FromLong(kern_model_has_state(model)), kern_model_workspace_size(model));
}

PyMethodDef model_functions[] = {{"load", load, METH_VARARGS, NULL},
                                 {"model_input", model_input, METH_VARARGS, NULL},
                                 {"model_output", model_output, METH_VARARGS, NULL},
                                 {"model_state", model_state, METH_VARARGS, NULL},
                                 {"model_tensor", model_tensor, METH_VARARGS, NULL},
                                 {"model_signature", model_signature, METH_VARARGS, NULL},
                                 {"model_metadata", model_metadata, METH_VARARGS, NULL},
                                 {"state_and_workspace", state_and_workspace, METH_O, NULL},
                                 {0}};
