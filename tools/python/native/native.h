/* libkern._native: the C library's calls, on Python's stable ABI. _native.pyi describes them.
 *
 * It is private to the package, whose Python modules check users' values before they get here. Only the call
 * of a model checks its own, since that must be quick. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <kern/model.h>

#include "runtimes/shared/blocks.h"
#include "runtimes/shared/failure.h"
#include "runtimes/shared/stop_flag.h"

/* Sets the exception for a failed call, with kern's message. Returns NULL. */
PyObject *raise_status(kern_status status);
/* Likewise after a call of the code in tools/runtimes/shared. */
PyObject *raise_failure(kern_status status);
static inline PyObject *none_or_raise(kern_status status) {
  return status ? raise_status(status) : Py_NewRef(Py_None);
}
static inline PyObject *none_or_raise_failure(kern_status status) {
  return status ? raise_failure(status) : Py_NewRef(Py_None);
}

/* Lets other Python threads run during a call. */
#define WITHOUT_GIL(status, call)                                                                            \
  do {                                                                                                       \
    PyThreadState *thread_state = PyEval_SaveThread();                                                       \
    (status) = (call);                                                                                       \
    PyEval_RestoreThread(thread_state);                                                                      \
  } while (0)

/* ---- turns.c. A NULL lock stands for an object without state ---- */

void wait_for_turn(PyThread_type_lock lock);
void end_turn(PyThread_type_lock lock);

/* ---- handles.c: Python objects that own what the library makes ---- */

typedef enum { CONTEXT, MODEL, CONV, DWCONV, STREAM, STOP_FLAG, TFLITE_FILE } handle_kind;
typedef struct {
  PyObject head;
  handle_kind kind;
  void *pointer;
  PyThread_type_lock turn; /* of a stream */
  PyObject *needed;        /* NULL, or what it points into */
} handle;

extern PyType_Spec handle_spec;
extern PyTypeObject *handle_type;
/* Takes over `pointer` if the call that was to make it succeeded; else raises. */
PyObject *handle_or_raise(kern_status status, handle_kind kind, void *pointer);
/* For the format "O&": stores a handle's pointer, or NULL for None. */
int to_pointer(PyObject *object, void *pointer);
PyObject *refuse_pickling(PyObject *self, PyObject *unused);
/* The end of a type's deallocator. */
static inline void release_instance(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF((PyObject *)type);
}

/* ---- arrays.c ---- */

bool import_numpy(void);
/* For the format "O&": stores the address of an array's elements, or NULL for None. */
int to_data(PyObject *array, void *data);

typedef struct {
  kern_tensor tensor; /* its shape points to the next member */
  size_t shape[KERN_MAX_RANK];
} array_view;

/* Returns false, without an exception, unless `object` is a dense and aligned ndarray of that type. */
bool view_array(PyObject *object, kern_type type, array_view *view);

/* Makes arrays, and keeps NumPy's arguments for as long as the type and the shape stay the same. It starts
 * zeroed. */
typedef struct {
  PyObject *arguments;
  kern_type type;
  size_t rank, shape[KERN_MAX_RANK], bytes;
} array_maker;

/* The elements are left unset. */
PyObject *make_array(array_maker *maker, const kern_tensor *form, void **data);
PyObject *copy_array(array_maker *maker, const kern_tensor *from);
PyObject *shape_tuple(size_t rank, const size_t *shape);

/* What `__array_struct__` points to, as the interface's specification has it. */
typedef struct {
  int two, rank;
  char kind;
  int item_size, flags;
  const Py_intptr_t *shape, *strides;
  void *data;
} array_interface;

/* It points to `shape`, which this fills. */
array_interface interface_for(const kern_tensor *form, Py_intptr_t *shape);
PyObject *as_array(PyObject *object);

/* ---- blocks.c ---- */

/* An array around the block. It takes the caller's reference, even if this fails. */
PyObject *adopt_array(block *memory, const kern_tensor *form);
extern PyType_Spec block_spec;
extern PyTypeObject *block_type;

/* ---- interrupts.c ---- */

bool find_main_thread(void);
/* Makes SIGINT cancel the runner before it goes to Python. False, and not to be stopped, unless this is the
 * main thread and Python handles the signal. Neither needs the GIL. */
bool start_listening(kern_runner *runner);
void stop_listening(void);
void after_fork_for_interrupts(void);

/* ---- The module's contents ---- */

extern PyMethodDef operator_functions[], model_functions[], session_functions[], tflite_functions[],
    fork_functions[];
extern PyType_Spec caller_spec, subgraph_spec;
