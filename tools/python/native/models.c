/* Loads a model, and tells what it holds. Names are passed on as bytes. */
#include "native.h"

#include "runtimes/shared/models.h"

static bool read_names(PyObject *list, const char **names) {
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

static bool read_named_sizes(PyObject *list, kern_named_size *sizes) {
  for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
    int is_denotation = 0;
    if (!PyArg_ParseTuple(PyList_GetItem(list, i), "ynp", &sizes[i].name, &sizes[i].size, &is_denotation))
      return false;
    sizes[i].is_denotation = is_denotation;
  }
  return true;
}

static PyObject *load(PyObject *module, PyObject *arguments) {
  (void)module;
  void *ctx = NULL;
  const char *source = NULL;
  size_t size = 0;
  int is_path = 0;
  PyObject *outputs = NULL, *input_shapes = NULL, *named_sizes = NULL, *optional_inputs = NULL;
  kern_model_options options = {.struct_size = sizeof options};
  if (!PyArg_ParseTuple(arguments, "O&y#p(nzO!O!nnO!O!n)", to_pointer, &ctx, &source, &size, &is_path,
                        &options.flags, &options.signature, &PyList_Type, &outputs, &PyList_Type,
                        &input_shapes, &options.max_turns, &options.max_memory, &PyList_Type, &named_sizes,
                        &PyList_Type, &optional_inputs, &options.seed))
    return NULL;
  options.output_count = (size_t)PyList_Size(outputs);
  options.input_shape_count = (size_t)PyList_Size(input_shapes);
  options.named_size_count = (size_t)PyList_Size(named_sizes);
  options.optional_input_count = (size_t)PyList_Size(optional_inputs);
  const char **names = PyMem_Calloc(options.output_count + options.optional_input_count, sizeof *names);
  kern_tensor *shapes = PyMem_Calloc(options.input_shape_count, sizeof *shapes);
  kern_named_size *sizes = PyMem_Calloc(options.named_size_count, sizeof *sizes);
  PyObject *result = NULL;
  if (!names || !shapes || !sizes) {
    PyErr_NoMemory();
  } else if (read_names(outputs, names) && read_names(optional_inputs, names + options.output_count) &&
             read_shapes(input_shapes, shapes) && read_named_sizes(named_sizes, sizes)) {
    options.outputs = names, options.optional_inputs = names + options.output_count;
    options.input_shapes = shapes, options.named_sizes = sizes;
    kern_model *model = NULL;
    kern_status status = KERN_OK;
    WITHOUT_GIL(status, is_path ? kern_model_load(ctx, source, &options, &model)
                                : kern_model_load_bytes(ctx, source, size, &options, &model));
    result = handle_or_raise(status, MODEL, model);
  }
  PyMem_Free(names);
  PyMem_Free(shapes);
  PyMem_Free(sizes);
  return result;
}

static PyObject *announce(PyObject *module, PyObject *arguments) {
  (void)module;
  PyObject *path = NULL;
  size_t size = 0;
  if (!PyArg_ParseTuple(arguments, "On", &path, &size)) return NULL;
  announce_model(PyBytes_Check(path) ? PyBytes_AsString(path) : NULL, size);
  Py_RETURN_NONE;
}

/* In the order of _loading.Stored. None past the end of a list, as for the functions below. */
static PyObject *tensor_or_none(const kern_tensor_info *t) {
  if (!t) Py_RETURN_NONE;
  return Py_BuildValue("yiNnfinIyyny#y#nnn", t->name, (int)t->type, shape_tuple(t->rank, t->shape), t->bytes,
                       (double)t->scale, (int)t->zero_point, t->index, (unsigned)t->open_axes,
                       t->signature_name, t->stored_type, t->graph, t->scales ? (const char *)t->scales : "",
                       t->scale_count * sizeof *t->scales, t->zero_points ? (const char *)t->zero_points : "",
                       t->scale_count * sizeof *t->zero_points, t->scale_axis, t->is_computed,
                       t->has_open_rank);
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
LIST_FUNCTION(model_optional_input, tensor_or_none)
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
                                 {"model_optional_input", model_optional_input, METH_VARARGS, NULL},
                                 {"announce_model", announce, METH_VARARGS, NULL},
                                 {"model_tensor", model_tensor, METH_VARARGS, NULL},
                                 {"model_signature", model_signature, METH_VARARGS, NULL},
                                 {"model_metadata", model_metadata, METH_VARARGS, NULL},
                                 {"state_and_workspace", state_and_workspace, METH_O, NULL},
                                 {0}};
