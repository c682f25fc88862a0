/* Descriptions of tensors. kern has no other kind of value, so an OrtTypeInfo is a tensor's type and shape.
 */
#include "runtimes/onnxruntime/objects.h"

#include <stdlib.h>
#include <string.h>

struct OrtTypeInfo {
  OrtTensorTypeAndShapeInfo form;
  char names[];
};

static const ONNXTensorElementDataType onnx_types[] = {[KERN_TYPE_F32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                                       [KERN_TYPE_S8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
                                                       [KERN_TYPE_U8] = ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
                                                       [KERN_TYPE_I32] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
                                                       [KERN_TYPE_I64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
                                                       [KERN_TYPE_BOOL] = ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL,
                                                       [KERN_TYPE_F64] = ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE,
                                                       [KERN_TYPE_F16] =
                                                           ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
                                                       [KERN_TYPE_S16] = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16};

ONNXTensorElementDataType onnx_type(kern_type type) { return onnx_types[type]; }

OrtStatus *read_onnx_type(ONNXTensorElementDataType given, kern_type *type) {
  for (size_t i = 0; i < sizeof onnx_types / sizeof *onnx_types; i++)
    if (onnx_types[i] == given) return *type = (kern_type)i, NULL;
  return FAILURE(ORT_NOT_IMPLEMENTED, "tensors of ONNX's element type %d are not implemented in kern",
                 (int)given);
}

OrtStatus *create_type_info(OrtTensorTypeAndShapeInfo form, OrtTypeInfo **made) {
  NEED(made);
  size_t bytes = sizeof **made;
  for (size_t axis = 0; axis < form.shape.rank; axis++)
    bytes += form.shape.names[axis] ? strlen(form.shape.names[axis]) + 1 : 0;
  OrtTypeInfo *info = malloc(bytes);
  if (info == NULL) return out_of_memory();
  info->form = form;
  char *end = info->names;
  for (size_t axis = 0; axis < form.shape.rank; axis++)
    if (form.shape.names[axis])
      info->form.shape.names[axis] = end, end = stpcpy(end, form.shape.names[axis]) + 1;
  *made = info;
  return NULL;
}

void ReleaseTypeInfo(OrtTypeInfo *info) { free(info); }
void ReleaseTensorTypeAndShapeInfo(OrtTensorTypeAndShapeInfo *form) { free(form); }

OrtStatus *CastTypeInfoToTensorInfo(const OrtTypeInfo *info, const OrtTensorTypeAndShapeInfo **form) {
  ANSWER(info, form, &info->form);
}

OrtStatus *GetOnnxTypeFromTypeInfo(const OrtTypeInfo *info, ONNXType *type) {
  ANSWER(info, type, ONNX_TYPE_TENSOR);
}

OrtStatus *GetTensorElementType(const OrtTensorTypeAndShapeInfo *form, ONNXTensorElementDataType *type) {
  ANSWER(form, type, onnx_type(form->type));
}

bool TensorTypeAndShape_HasShape(const OrtTensorTypeAndShapeInfo *form) {
  return form && form->shape.has_rank;
}

OrtStatus *GetDimensionsCount(const OrtTensorTypeAndShapeInfo *form, size_t *rank) {
  ANSWER(form, rank, form->shape.rank);
}

OrtStatus *GetDimensions(const OrtTensorTypeAndShapeInfo *form, int64_t *sizes, size_t room) {
  NEED(form);
  for (size_t axis = 0; axis < form->shape.rank && axis < room; axis++) {
    NEED(sizes);
    sizes[axis] = form->shape.sizes[axis];
  }
  return NULL;
}

OrtStatus *GetSymbolicDimensions(const OrtTensorTypeAndShapeInfo *form, const char **names, size_t room) {
  NEED(form);
  for (size_t axis = 0; axis < form->shape.rank && axis < room; axis++) {
    NEED(names);
    names[axis] = form->shape.names[axis] ? form->shape.names[axis] : "";
  }
  return NULL;
}

OrtStatus *GetTensorShapeElementCount(const OrtTensorTypeAndShapeInfo *form, size_t *count) {
  NEED(form);
  size_t product = 1;
  for (size_t axis = 0; axis < form->shape.rank; axis++) {
    if (form->shape.sizes[axis] == OPEN_SIZE)
      return FAILURE(ORT_FAIL, "a shape with an open axis has no count of elements");
    product *= (size_t)form->shape.sizes[axis];
  }
  ANSWER(form, count, product);
}
