#include "native.h"

PyTypeObject *handle_type;

static void destroy(handle_kind kind, void *pointer) {
  switch (kind) {
  case CONTEXT:
    kern_context_destroy(pointer);
    break;
  case MODEL:
    kern_model_destroy(pointer);
    break;
  case CONV:
    kern_conv_destroy(pointer);
    break;
  case DWCONV:
    kern_dwconv_destroy(pointer);
    break;
  case STREAM:
    kern_dwconv_stream_destroy(pointer);
    break;
  case STOP_FLAG:
  case TFLITE_FILE:
    free(pointer);
    break;
  }
}

PyObject *handle_or_raise(kern_status status, handle_kind kind, void *pointer) {
  if (status) return raise_status(status);
  handle *self = (handle *)PyType_GenericAlloc(handle_type, 0);
  if (!self) {
    destroy(kind, pointer);
    return NULL;
  }
  self->kind = kind;
  self->pointer = pointer;
  if (kind != STREAM || (self->turn = PyThread_allocate_lock())) return &self->head;
  Py_DECREF(&self->head);
  return PyErr_NoMemory();
}

int to_pointer(PyObject *object, void *pointer) {
  if (object != Py_None && Py_TYPE(object) != handle_type) {
    PyErr_SetString(PyExc_TypeError, "expected a handle");
    return false;
  }
  *(void **)pointer = object == Py_None ? NULL : ((handle *)object)->pointer;
  return true;
}

static void release_handle(PyObject *object) {
  const handle *self = (handle *)object;
  destroy(self->kind, self->pointer);
  if (self->turn) PyThread_free_lock(self->turn);
  Py_XDECREF(self->needed);
  release_instance(object);
}

PyObject *refuse_pickling(PyObject *self, PyObject *unused) {
  (void)self, (void)unused;
  PyErr_SetString(PyExc_TypeError, "libkern's objects cannot be pickled; make one in each process");
  return NULL;
}

static PyMethodDef methods[] = {{"__reduce__", refuse_pickling, METH_NOARGS, NULL}, {0}};
static PyType_Slot slots[] = {{Py_tp_dealloc, release_handle}, {Py_tp_methods, methods}, {0}};
PyType_Spec handle_spec = {"libkern._native.Handle", sizeof(handle), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
