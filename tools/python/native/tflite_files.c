/* runtimes/shared/tflite_file.h, for libkern.interpreter. */
#include "native.h"

#include "runtimes/shared/tflite_file.h"

static PyObject *open_tflite(PyObject *module, PyObject *arguments) {
  (void)module;
  tflite_file given = {0};
  if (!PyArg_ParseTuple(arguments, "y#O&O&n", &given.bytes, &given.size, to_pointer, &given.catalogue,
                        to_pointer, &given.ctx, &given.flags))
    return NULL;
  tflite_file *file = malloc(sizeof *file);
  if (file == NULL) return PyErr_NoMemory();
  *file = given;
  PyObject *made = handle_or_raise(KERN_OK, TFLITE_FILE, file);
  if (made) ((handle *)made)->needed = Py_NewRef(arguments);
  return made;
}

static PyObject *list_side(const signature_side *side) {
  PyObject *list = PyList_New((Py_ssize_t)side->count);
  for (size_t i = 0; list && i < side->count; i++) {
    PyObject *item = Py_BuildValue("yn", side->tensors[i]->signature_name, side->tensors[i]->index);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item)) Py_CLEAR(list);
  }
  return list;
}

static PyObject *describe_signature(PyObject *module, PyObject *arguments) {
  (void)module;
  tflite_file *file = NULL;
  const char *key = NULL;
  if (!PyArg_ParseTuple(arguments, "O&y", to_pointer, &file, &key)) return NULL;
  signature_info s;
  const kern_status status = read_signature(file, key, &s);
  if (status) return raise_failure(status);
  PyObject *result = Py_BuildValue("nNNN", s.graph, list_side(&s.inputs), list_side(&s.outputs),
                                   PyBool_FromLong(uses_resource_variables(file->catalogue, s.graph)));
  kern_model_destroy(s.description);
  return result;
}

PyMethodDef tflite_functions[] = {{"open_tflite", open_tflite, METH_VARARGS, NULL},
                                  {"read_signature", describe_signature, METH_VARARGS, NULL},
                                  {0}};
