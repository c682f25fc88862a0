/* What a ValueInfoProto declares of a graph's input or output. */
#include "model/formats/onnx/reader.h"

enum {
  TYPE_TENSOR = 1,
  TENSOR_ELEMENT = 1,
  TENSOR_SHAPE,
  SHAPE_DIMENSION = 1,
  DIMENSION_SIZE = 1,
  DIMENSION_NAME,
  DIMENSION_DENOTATION
};

/* Negative if neither the file nor the options give one. */
static int64_t size_of_axis(const kern_model_options *options, message axis) {
  int64_t size = integer_field(axis, DIMENSION_SIZE, -1);
  for (size_t i = options->named_size_count; size < 0 && i-- > 0;) {
    const kern_named_size *given = &options->named_sizes[i];
    const message name = child_of(axis, given->is_denotation ? DIMENSION_DENOTATION : DIMENSION_NAME);
    if (name.size > 0 && is_text(name, given->name)) size = (int64_t)given->size;
  }
  return size;
}

/* An axis that has a name, or no size, is open. It is stored as 1. */
static kern_status read_declared_shape(const scope *s, message shape, kern_tensor_info *info) {
  size_t *dims = NULL;
  const char **names = NULL;
  TRY(ARENA_NEW(s->graph->memory, dims, count_fields(shape, SHAPE_DIMENSION)));
  TRY(ARENA_NEW(s->graph->memory, names, count_fields(shape, SHAPE_DIMENSION)));
  info->shape = dims, info->axis_names = names;
  FOR_EACH_FIELD (c, shape, SHAPE_DIMENSION) {
    const int64_t size = size_of_axis(s->file->options, c.contents);
    const message name = child_of(c.contents, DIMENSION_NAME);
    if (size < 0 && info->rank < KERN_MAX_RANK) info->open_axes |= 1u << info->rank;
    if (size < 0 && name.size > 0) TRY(name_as_text(s, "", name, &names[info->rank]));
    dims[info->rank++] = size < 0 ? 1 : to_dimension(size);
  }
  return KERN_OK;
}

kern_status read_value_info(const scope *s, message value, kern_tensor_info *info, const char **lacking) {
  const message type = child_of(value, VALUE_TYPE), of_tensor = child_of(type, TYPE_TENSOR);
  const int64_t element = integer_field(of_tensor, TENSOR_ELEMENT, 0);
  tensor t = {0};
  TRY(name_as_text(s, "", child_of(value, VALUE_NAME), &info->name));
  TRY(read_declared_shape(s, child_of(of_tensor, TENSOR_SHAPE), info));
  info->has_open_rank = child_of(of_tensor, TENSOR_SHAPE).bytes == NULL;
  if (element != 0) TRY(set_type(s, element, &t));
  if (t.is_float16) t.type = KERN_TYPE_F16;
  if (is_nibble_type(t.type)) t.type = KERN_TYPE_F32, t.lacking = "4 bits for anything but constants";
  if (type.size > 0 && of_tensor.bytes == NULL) t.lacking = NOT_A_TENSOR;
  if (info->rank > KERN_MAX_RANK) t.lacking = TOO_MANY_AXES;
  info->type = t.type;
  info->stored_type = element ? stored_type_name(element) : NULL;
  *lacking = t.lacking;
  return KERN_OK;
}
