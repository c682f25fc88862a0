/* What libkern.onnxruntime has in common with libonnxruntime.so. */
#include "native.h"

#include "runtimes/shared/models.h"
#include "runtimes/shared/session_entries.h"
#include "runtimes/shared/shown_shapes.h"

/* A size is a number, a name or None. */
static PyObject *list_sizes(const shown_shape *shape) {
  PyObject *sizes = PyList_New((Py_ssize_t)shape->rank);
  for (size_t axis = 0; sizes && axis < shape->rank; axis++) {
    PyObject *size = shape->sizes[axis] == OPEN_SIZE ? Py_BuildValue("y", shape->names[axis])
                                                     : PyLong_FromLongLong(shape->sizes[axis]);
    if (!size || PyList_SetItem(sizes, (Py_ssize_t)axis, size)) Py_CLEAR(sizes);
  }
  return sizes;
}

static PyObject *input_shape(PyObject *module, PyObject *arguments) {
  (void)module;
  void *model = NULL;
  size_t index = 0;
  int is_optional = 0;
  if (!PyArg_ParseTuple(arguments, "O&np", to_pointer, &model, &index, &is_optional)) return NULL;
  const shown_shape shape =
      declared_shape((is_optional ? kern_model_optional_input : kern_model_input)(model, index));
  return list_sizes(&shape);
}

static PyObject *output_shapes(PyObject *module, PyObject *object) {
  (void)module;
  void *model = NULL;
  if (!to_pointer(object, &model)) return NULL;
  shown_shape shapes[KERN_MAX_MODEL_EDGES];
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, infer_output_shapes(model, shapes));
  const size_t count = count_tensors(kern_model_output, model);
  PyObject *list = status ? raise_failure(status) : PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    PyObject *sizes = list_sizes(&shapes[i]);
    if (!sizes || PyList_SetItem(list, (Py_ssize_t)i, sizes)) Py_CLEAR(list);
  }
  return list;
}

static PyObject *check_entry(PyObject *module, PyObject *arguments) {
  (void)module;
  const char *key = NULL, *value = NULL;
  if (!PyArg_ParseTuple(arguments, "ss", &key, &value)) return NULL;
  return none_or_raise_failure(check_session_entry(key, value));
}

static PyObject *create_stop_flag(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  stop_flag *flag = malloc(sizeof *flag);
  if (flag == NULL) return PyErr_NoMemory();
  *flag = LOWERED_FLAG;
  return handle_or_raise(KERN_OK, STOP_FLAG, flag);
}

static PyObject *set_stop_flag(PyObject *module, PyObject *arguments) {
  (void)module;
  void *flag = NULL;
  int raises = 0;
  if (!PyArg_ParseTuple(arguments, "O&p", to_pointer, &flag, &raises)) return NULL;
  set_flag(flag, raises);
  Py_RETURN_NONE;
}

PyMethodDef session_functions[] = {{"input_shape", input_shape, METH_VARARGS, NULL},
                                   {"output_shapes", output_shapes, METH_O, NULL},
                                   {"check_session_entry", check_entry, METH_VARARGS, NULL},
                                   {"create_stop_flag", create_stop_flag, METH_NOARGS, NULL},
                                   {"set_stop_flag", set_stop_flag, METH_VARARGS, NULL},
                                   {0}};
