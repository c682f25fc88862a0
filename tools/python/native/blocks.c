/* Making an array takes the GIL, so a run writes large outputs to plain blocks, which arrays then own. */
#include "native.h"

typedef struct {
  PyObject head;
  array_interface interface;
  Py_intptr_t shape[KERN_MAX_RANK];
  block *memory;
} block_owner;

PyTypeObject *block_type;

static PyObject *describe_block(PyObject *self, void *unused) {
  (void)unused;
  return PyCapsule_New(&((block_owner *)self)->interface, NULL, NULL);
}

static void release_owner(PyObject *self) {
  release_block(((block_owner *)self)->memory);
  release_instance(self);
}

static PyGetSetDef block_attributes[] = {{"__array_struct__", describe_block, NULL, NULL, NULL}, {0}};
static PyType_Slot block_slots[] = {{Py_tp_dealloc, release_owner}, {Py_tp_getset, block_attributes}, {0}};
PyType_Spec block_spec = {"libkern._native.Block", sizeof(block_owner), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, block_slots};

PyObject *adopt_array(block *memory, const kern_tensor *form) {
  block_owner *owner = (block_owner *)PyType_GenericAlloc(block_type, 0);
  if (!owner) return release_block(memory), NULL;
  owner->memory = memory;
  owner->interface = interface_for(form, owner->shape);
  PyObject *array = as_array(&owner->head);
  Py_DECREF(&owner->head);
  return array;
}
