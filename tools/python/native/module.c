/* The module itself: its errors, and what it tells of the library. */
#include "native.h"

static PyObject *unsupported_error;

static PyObject *decoded(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_status(kern_status status) {
  PyObject *kind = status == KERN_ERROR_ARGUMENT      ? PyExc_ValueError
                   : status == KERN_ERROR_UNSUPPORTED ? unsupported_error
                   : status == KERN_ERROR_MEMORY      ? PyExc_MemoryError
                                                      : PyExc_RuntimeError;
  PyObject *message = decoded(kern_last_error());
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
  const kern_context_options options = {.struct_size = sizeof options,
                                        .threads = threads ? (size_t)threads : KERN_THREADS_AUTO};
  kern_context *ctx = NULL;
  kern_status status = KERN_OK;
  WITHOUT_GIL(status, kern_context_create(&options, &ctx));
  return handle_or_raise(status, CONTEXT, ctx);
}

static PyMethodDef library_functions[] = {
    {"version", version, METH_NOARGS, NULL},
    {"cpu_name", cpu_name, METH_NOARGS, "The CPU, as kern has identified it."},
    {"isa", isa, METH_NOARGS, "The highest plugin in use, such as \"avx2\". $KERN_ISA lowers it."},
    {"create_context", create_context, METH_VARARGS, NULL},
    {0}};

static bool add_contents(PyObject *module) {
  unsupported_error = PyErr_NewExceptionWithDoc(
      "libkern.UnsupportedError",
      "The model is sound, but needs something that kern lacks. The message lists all of it.",
      PyExc_ValueError, NULL);
  if (!unsupported_error || PyModule_AddObjectRef(module, "UnsupportedError", unsupported_error))
    return false;
  handle_type = (PyTypeObject *)PyType_FromSpec(&handle_spec);
  if (!handle_type || PyModule_AddType(module, handle_type)) return false;
  block_type = (PyTypeObject *)PyType_FromSpec(&block_spec);
  if (!block_type || !find_main_thread()) return false;
  PyObject *caller_type = PyType_FromSpec(&caller_spec);
  const bool has_caller = caller_type && PyModule_AddType(module, (PyTypeObject *)caller_type) == 0;
  Py_XDECREF(caller_type);
  return has_caller && PyModule_AddFunctions(module, operator_functions) == 0 &&
         PyModule_AddFunctions(module, model_functions) == 0 &&
         PyModule_AddFunctions(module, fork_functions) == 0;
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "libkern._native", .m_size = -1,
                                   .m_methods = library_functions};
  PyObject *module = import_numpy() ? PyModule_Create(&definition) : NULL;
  if (module && !add_contents(module)) Py_CLEAR(module);
  return module;
}
