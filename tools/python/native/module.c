/* The module itself: its errors, and what it tells of the library. */
#include "native.h"

#include "runtimes/shared/models.h"

static PyObject *unsupported_error, *cancelled_error;

static PyObject *decoded(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_status(kern_status status) { return raise_failure(from_kern(status)); }

PyObject *raise_failure(kern_status status) {
  PyObject *kind = status == KERN_ERROR_ARGUMENT      ? PyExc_ValueError
                   : status == KERN_ERROR_UNSUPPORTED ? unsupported_error
                   : status == KERN_ERROR_CANCELLED   ? cancelled_error
                   : status == KERN_ERROR_MEMORY      ? PyExc_MemoryError
                                                      : PyExc_RuntimeError;
  PyObject *message = decoded(failure_text());
  if (message) PyErr_SetObject(kind, message);
  Py_XDECREF(message);
  return NULL;
}

static PyObject *version(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return decoded(kern_version());
}

static PyObject *cpu_name(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  return decoded(kern_cpu()->name);
}

static PyObject *isa(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  const char *name = kern_context_isa(NULL);
  return name ? decoded(name) : raise_status(KERN_ERROR_PLUGIN);
}

static PyObject *create_context(PyObject *module, PyObject *arguments) {
  (void)module;
  Py_ssize_t threads = 0;
  if (!PyArg_ParseTuple(arguments, "n", &threads)) return NULL;
  kern_context *ctx = NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, context_with_threads(threads ? (size_t)threads : KERN_THREADS_AUTO, &ctx));
  return handle_or_raise(status, CONTEXT, ctx);
}

static PyObject *context_warning(PyObject *module, PyObject *context) {
  (void)module;
  kern_context *ctx = NULL;
  if (!to_pointer(context, &ctx)) return NULL;
  const char *warning = kern_context_warning(ctx);
  return warning ? decoded(warning) : Py_NewRef(Py_None);
}

static PyMethodDef library_functions[] = {
    {"version", version, METH_NOARGS, NULL},
    {"cpu_name", cpu_name, METH_NOARGS, "The CPU, as kern has identified it."},
    {"isa", isa, METH_NOARGS, "The highest plugin in use, such as \"avx2\". $KERN_ISA lowers it."},
    {"create_context", create_context, METH_VARARGS, NULL},
    {"context_warning", context_warning, METH_O, NULL},
    {0}};

static bool add_type(PyObject *module, PyType_Spec *spec) {
  PyObject *type = PyType_FromSpec(spec);
  const bool is_added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
  Py_XDECREF(type);
  return is_added;
}

static bool add_contents(PyObject *module) {
  unsupported_error = PyErr_NewExceptionWithDoc(
      "libkern.UnsupportedError",
      "The model is sound, but needs something that kern lacks. The message lists all of it.",
      PyExc_ValueError, NULL);
  if (!unsupported_error || PyModule_AddObjectRef(module, "UnsupportedError", unsupported_error))
    return false;
  cancelled_error = PyErr_NewException("libkern._native.CancelledError", PyExc_RuntimeError, NULL);
  if (!cancelled_error || PyModule_AddObjectRef(module, "CancelledError", cancelled_error)) return false;
  handle_type = (PyTypeObject *)PyType_FromSpec(&handle_spec);
  if (!handle_type || PyModule_AddType(module, handle_type)) return false;
  block_type = (PyTypeObject *)PyType_FromSpec(&block_spec);
  if (!block_type || !find_main_thread()) return false;
  PyMethodDef *lists[] = {operator_functions, model_functions, session_functions, tflite_functions,
                          fork_functions};
  for (size_t i = 0; i < sizeof lists / sizeof(PyMethodDef *); i++)
    if (PyModule_AddFunctions(module, lists[i]) != 0) return false;
  return add_type(module, &caller_spec) && add_type(module, &subgraph_spec);
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "libkern._native", .m_size = -1,
                                   .m_methods = library_functions};
  PyObject *module = import_numpy() ? PyModule_Create(&definition) : NULL;
  if (module && !add_contents(module)) Py_CLEAR(module);
  return module;
}
