/* Making an array takes the GIL, so a run writes large outputs to plain memory, which a block then owns. */
#include "native.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { LINE = 64, PAGE = 4096, HUGE_BYTES = 128 << 20 };

/* ---- Spares. Memory that is fresh from the system costs more than a decoder's token does, whose cache is a
 * new output each time. So each output keeps the memory of its last array that was released ---- */

typedef struct {
  size_t room;
} spare_memory;

struct spares {
  size_t count;
  _Atomic(spare_memory *) memory[];
};

static spares *spares_in(PyObject *owner) { return PyCapsule_GetPointer(owner, NULL); }

static void release_spares(PyObject *owner) {
  spares *all = spares_in(owner);
  for (size_t i = 0; i < all->count; i++) free(all->memory[i]);
  free(all);
}

PyObject *create_spares(size_t count, spares **made) {
  spares *all = *made = calloc(1, sizeof *all + count * sizeof *all->memory);
  if (!all) return PyErr_NoMemory();
  all->count = count;
  PyObject *owner = PyCapsule_New(all, NULL, release_spares);
  if (!owner) free(all);
  return owner;
}

/* In steps of up to an eighth, so that an output which grows mostly fits. The rest is never touched. */
static size_t room_for(size_t bytes) {
  size_t step = PAGE;
  while (step < bytes / 16) step *= 2;
  return (bytes + step - 1) / step * step;
}

/* Asking for all the pages of a large block at once saves a fault for each. Ctrl-C has to wait for that, so
 * it has a limit. */
static void *fresh_memory(size_t bytes) {
  enum { LARGE_BYTES = 1 << 20, POPULATE_WRITE = 23 /* since Linux 5.14 */ };
  void *memory = aligned_alloc(bytes < LARGE_BYTES ? LINE : PAGE, room_for(bytes));
  if (memory == NULL || bytes < LARGE_BYTES) return memory;
  if (bytes >= 4 * (size_t)LARGE_BYTES) madvise(memory, bytes, MADV_HUGEPAGE); /* as NumPy does */
  madvise(memory, bytes < HUGE_BYTES ? bytes : HUGE_BYTES, POPULATE_WRITE);
  return memory;
}

void *memory_for_output(spares *all, size_t index, size_t bytes) {
  spare_memory *spare = atomic_exchange(&all->memory[index], NULL);
  if (spare && spare->room == room_for(bytes)) return spare;
  free(spare);
  return fresh_memory(bytes);
}

/* ---- Blocks ---- */

typedef struct {
  PyObject head;
  array_interface interface;
  Py_intptr_t shape[KERN_MAX_RANK];
  PyObject *spares_owner;
  size_t index;
} block;

PyTypeObject *block_type;

static PyObject *describe_block(PyObject *self, void *unused) {
  (void)unused;
  return PyCapsule_New(&((block *)self)->interface, NULL, NULL);
}

/* A huge one is not worth holding on to. */
static void release_block(PyObject *self) {
  const block *b = (block *)self;
  size_t bytes = (size_t)b->interface.item_size;
  for (int axis = 0; axis < b->interface.rank; axis++) bytes *= (size_t)b->shape[axis];
  spare_memory *memory = b->interface.data;
  memory->room = room_for(bytes);
  free(bytes > HUGE_BYTES ? memory : atomic_exchange(&spares_in(b->spares_owner)->memory[b->index], memory));
  Py_DECREF(b->spares_owner);
  release_instance(self);
}

static PyGetSetDef block_attributes[] = {{"__array_struct__", describe_block, NULL, NULL, NULL}, {0}};
static PyType_Slot block_slots[] = {{Py_tp_dealloc, release_block}, {Py_tp_getset, block_attributes}, {0}};
PyType_Spec block_spec = {"libkern._native.Block", sizeof(block), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, block_slots};

PyObject *adopt_array(PyObject *spares_owner, size_t index, const kern_tensor *form) {
  block *owner = (block *)PyType_GenericAlloc(block_type, 0);
  if (!owner) return free((void *)form->data), NULL;
  owner->spares_owner = Py_NewRef(spares_owner), owner->index = index;
  owner->interface = interface_for(form, owner->shape);
  PyObject *array = as_array(&owner->head);
  Py_DECREF(&owner->head);
  return array;
}
