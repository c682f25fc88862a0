/* NumPy's arrays, through its array interface. That needs none of NumPy's headers, so one build serves all
 * its versions. */
#include "native.h"

#include "runtimes/shared/models.h"

enum { IS_DENSE = 0x1, IS_ALIGNED = 0x100, HAS_NATIVE_BYTE_ORDER = 0x200, IS_WRITABLE = 0x400 };

static struct {
  char kind;
  int item_size;
  PyObject *dtype;
} types[] = {
    [KERN_TYPE_F32] = {'f', 4, NULL}, [KERN_TYPE_S8] = {'i', 1, NULL},  [KERN_TYPE_U8] = {'u', 1, NULL},
    [KERN_TYPE_I32] = {'i', 4, NULL}, [KERN_TYPE_I64] = {'i', 8, NULL}, [KERN_TYPE_BOOL] = {'b', 1, NULL},
    [KERN_TYPE_F64] = {'f', 8, NULL}, [KERN_TYPE_F16] = {'f', 2, NULL}, [KERN_TYPE_S16] = {'i', 2, NULL}};

static PyObject *ndarray, *empty, *asarray, *interface_name;

bool import_numpy(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  if (!numpy) return false;
  bool has_all = (ndarray = PyObject_GetAttrString(numpy, "ndarray")) &&
                 (empty = PyObject_GetAttrString(numpy, "empty")) &&
                 (asarray = PyObject_GetAttrString(numpy, "asarray")) &&
                 (interface_name = PyUnicode_InternFromString("__array_struct__"));
  for (size_t i = 0; has_all && i < sizeof types / sizeof *types; i++) {
    types[i].dtype = PyObject_CallMethod(numpy, "dtype", "N",
                                         PyUnicode_FromFormat("%c%d", types[i].kind, types[i].item_size));
    has_all = types[i].dtype != NULL;
  }
  Py_DECREF(numpy);
  return has_all;
}

/* The result lasts as long as `*owner`, which the caller releases even if the result is NULL. */
static const array_interface *interface_of(PyObject *array, PyObject **owner) {
  *owner = PyObject_GetAttr(array, interface_name);
  return *owner ? PyCapsule_GetPointer(*owner, NULL) : NULL;
}

int to_data(PyObject *array, void *data) {
  *(void **)data = NULL;
  if (array == Py_None) return true;
  PyObject *owner = NULL;
  const array_interface *found = interface_of(array, &owner);
  if (found) *(void **)data = found->data;
  Py_XDECREF(owner);
  return found != NULL;
}

bool view_array(PyObject *object, kern_type type, array_view *view) {
  if ((PyObject *)Py_TYPE(object) != ndarray) return false;
  PyObject *owner = NULL;
  const array_interface *found = interface_of(object, &owner);
  const int needed = IS_DENSE | IS_ALIGNED | HAS_NATIVE_BYTE_ORDER;
  const bool fits = found && found->kind == types[type].kind && found->item_size == types[type].item_size &&
                    (found->flags & needed) == needed && found->rank <= KERN_MAX_RANK;
  if (fits) {
    view->tensor = (kern_tensor){type, (size_t)found->rank, view->shape, found->data};
    for (int axis = 0; axis < found->rank; axis++) view->shape[axis] = (size_t)found->shape[axis];
  }
  if (!found) PyErr_Clear();
  Py_XDECREF(owner);
  return fits;
}

PyObject *shape_tuple(size_t rank, const size_t *shape) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)rank);
  for (size_t axis = 0; tuple && axis < rank; axis++) {
    PyObject *size = PyLong_FromSize_t(shape[axis]);
    if (!size || PyTuple_SetItem(tuple, (Py_ssize_t)axis, size)) Py_CLEAR(tuple);
  }
  return tuple;
}

static bool set_form(array_maker *maker, const kern_tensor *form) {
  Py_CLEAR(maker->arguments);
  maker->type = form->type, maker->rank = form->rank, maker->bytes = tensor_bytes(form);
  for (size_t axis = 0; axis < form->rank; axis++) maker->shape[axis] = form->shape[axis];
  maker->arguments = Py_BuildValue("NO", shape_tuple(form->rank, form->shape), types[form->type].dtype);
  return maker->arguments != NULL;
}

PyObject *make_array(array_maker *maker, const kern_tensor *form, void **data) {
  const bool is_known = maker->arguments && maker->type == form->type &&
                        have_same_shape(&(kern_tensor){.rank = maker->rank, maker->shape}, form);
  PyObject *array = is_known || set_form(maker, form) ? PyObject_Call(empty, maker->arguments, NULL) : NULL;
  if (array && !to_data(array, data)) Py_CLEAR(array);
  return array;
}

PyObject *copy_array(array_maker *maker, const kern_tensor *from) {
  void *data = NULL;
  PyObject *array = make_array(maker, from, &data);
  if (data && maker->bytes) memcpy(data, from->data, maker->bytes);
  return array;
}

array_interface interface_for(const kern_tensor *form, Py_intptr_t *shape) {
  for (size_t axis = 0; axis < form->rank; axis++) shape[axis] = (Py_intptr_t)form->shape[axis];
  return (array_interface){2,
                           (int)form->rank,
                           types[form->type].kind,
                           types[form->type].item_size,
                           IS_DENSE | IS_ALIGNED | HAS_NATIVE_BYTE_ORDER | IS_WRITABLE,
                           shape,
                           .data = (void *)form->data};
}

PyObject *as_array(PyObject *object) { return PyObject_CallFunctionObjArgs(asarray, object, NULL); }
