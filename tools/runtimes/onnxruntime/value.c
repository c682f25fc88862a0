/* Values, which are all dense tensors. */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>

OrtValue *create_value(const kern_tensor *form) {
  OrtValue *value = malloc(sizeof *value);
  if (value == NULL) return NULL;
  *value = (OrtValue){1, .tensor = {form->type, form->rank, value->shape, form->data}};
  for (size_t axis = 0; axis < form->rank; axis++)
    value->shape[axis] = form->shape[axis], value->sizes[axis] = (int64_t)form->shape[axis];
  return value;
}

void ReleaseValue(OrtValue *value) {
  if (value == NULL || --value->references > 0) return;
  if (value->allocator && value->tensor.data)
    value->allocator->Free(value->allocator, (void *)value->tensor.data);
  release_block(value->block);
  free(value);
}

/* Without data. */
static OrtStatus *describe_value(const int64_t *sizes, size_t rank, ONNXTensorElementDataType type,
                                 OrtValue **made) {
  size_t shape[KERN_MAX_RANK];
  kern_tensor form = {.rank = rank, .shape = shape};
  CHECK(read_onnx_type(type, &form.type));
  if (rank > KERN_MAX_RANK)
    return FAILURE(ORT_NOT_IMPLEMENTED, "a tensor has %zu axes, more than kern's limit of %d", rank,
                   KERN_MAX_RANK);
  for (size_t axis = 0; axis < rank; axis++) {
    NEED(sizes);
    if (sizes[axis] < 0)
      return INVALID("the size of axis %zu is %lld; it must not be negative", axis, (long long)sizes[axis]);
    shape[axis] = (uint64_t)sizes[axis] < SIZE_MAX ? (size_t)sizes[axis] : SIZE_MAX;
  }
  CHECK(status_of(check_shape(rank, shape)));
  return (*made = create_value(&form)) != NULL ? NULL : out_of_memory();
}

OrtStatus *CreateTensorAsOrtValue(OrtAllocator *allocator, const int64_t *sizes, size_t rank,
                                  ONNXTensorElementDataType type, OrtValue **made) {
  NEED(made);
  OrtValue *value = NULL;
  CHECK(describe_value(sizes, rank, type, &value));
  OrtStatus *status = allocate_with(allocator, tensor_bytes(&value->tensor), (void *)&value->tensor.data);
  if (status) return free(value), status;
  value->allocator = allocator, *made = value;
  return NULL;
}

OrtStatus *CreateTensorWithDataAsOrtValue(const OrtMemoryInfo *memory, void *data, size_t bytes,
                                          const int64_t *sizes, size_t rank, ONNXTensorElementDataType type,
                                          OrtValue **made) {
  NEED(memory);
  NEED(made);
  OrtValue *value = NULL;
  CHECK(describe_value(sizes, rank, type, &value));
  const size_t needed = tensor_bytes(&value->tensor), given = data ? bytes : 0;
  if (given < needed)
    return free(value), INVALID("the tensor needs %zu bytes, but its buffer has %zu", needed, given);
  value->tensor.data = data, *made = value;
  return NULL;
}

OrtStatus *CreateTensorWithDataAndDeleterAsOrtValue(OrtAllocator *deleter, void *data, size_t bytes,
                                                    const int64_t *sizes, size_t rank,
                                                    ONNXTensorElementDataType type, OrtValue **made) {
  NEED(deleter);
  CHECK(CreateTensorWithDataAsOrtValue(cpu_memory(), data, bytes, sizes, rank, type, made));
  (*made)->allocator = deleter;
  return NULL;
}

OrtStatus *IsTensor(const OrtValue *value, int *is) { ANSWER(value, is, true); }
OrtStatus *IsSparseTensor(const OrtValue *value, int *is) { ANSWER(value, is, false); }
OrtStatus *HasValue(const OrtValue *value, int *has) { ANSWER(value, has, true); }
OrtStatus *GetValueType(const OrtValue *value, ONNXType *type) { ANSWER(value, type, ONNX_TYPE_TENSOR); }
OrtStatus *GetTensorData(const OrtValue *value, const void **data) {
  ANSWER(value, data, value->tensor.data);
}
OrtStatus *GetTensorMutableData(OrtValue *value, void **data) {
  ANSWER(value, data, (void *)value->tensor.data);
}
OrtStatus *GetTensorSizeInBytes(const OrtValue *value, size_t *bytes) {
  ANSWER(value, bytes, tensor_bytes(&value->tensor));
}
OrtStatus *GetTensorMemoryInfo(const OrtValue *value, const OrtMemoryInfo **memory) {
  ANSWER(value, memory, cpu_memory());
}

OrtStatus *GetTensorElementTypeAndShapeDataReference(const OrtValue *value, ONNXTensorElementDataType *type,
                                                     const int64_t **sizes, size_t *rank) {
  NEED(value);
  NEED(type);
  NEED(sizes);
  NEED(rank);
  *type = onnx_type(value->tensor.type), *rank = value->tensor.rank, *sizes = *rank ? value->sizes : NULL;
  return NULL;
}

OrtStatus *TensorAt(OrtValue *value, const int64_t *indices, size_t rank, void **element) {
  NEED(value);
  if (rank != value->tensor.rank)
    return INVALID("there are %zu indices for %zu axes", rank, value->tensor.rank);
  size_t offset = 0;
  for (size_t axis = 0; axis < rank; axis++) {
    NEED(indices);
    if (indices[axis] < 0 || indices[axis] >= value->sizes[axis])
      return INVALID("index %lld is outside axis %zu, of size %zu", (long long)indices[axis], axis,
                     value->shape[axis]);
    offset = offset * value->shape[axis] + (size_t)indices[axis];
  }
  ANSWER(value, element, (char *)value->tensor.data + offset * element_bytes(value->tensor.type));
}

static OrtTensorTypeAndShapeInfo form_of(const OrtValue *value) {
  OrtTensorTypeAndShapeInfo form = {value->tensor.type, {true, .rank = value->tensor.rank}};
  for (size_t axis = 0; axis < form.shape.rank; axis++) form.shape.sizes[axis] = value->sizes[axis];
  return form;
}

OrtStatus *GetTensorTypeAndShape(const OrtValue *value, OrtTensorTypeAndShapeInfo **made) {
  NEED(value);
  const OrtTensorTypeAndShapeInfo form = form_of(value);
  return give_copy(&form, sizeof form, (void *)made);
}

OrtStatus *GetTypeInfo(const OrtValue *value, OrtTypeInfo **made) {
  NEED(value);
  return create_type_info(form_of(value), made);
}
