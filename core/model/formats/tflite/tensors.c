#include "model/formats/constants.h"
#include "model/formats/tflite/reader.h"
#include "scalar/scalar.h"

enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };

kern_status read_name(arena *memory, const char *prefix, flat_vector string, const char **text) {
  return copy_name(memory, prefix, string.file->bytes + string.at, string.count, text);
}

/* Weights in blocks stay as they are. Any others become bytes. */
static kern_status read_nibbles(flat_vector stored, graph *g, tensor *t) {
  const uint8_t *pairs = stored.file->bytes + stored.at;
  int8_t *bytes = NULL;
  if (stored.count < size_of_elements(KERN_TYPE_S4, element_count(t)))
    return REFUSE("tensor \"%s\" is %s INT4, but its buffer has only %zu bytes", t->name,
                  describe_shape(&t->shape).text, stored.count);
  if (t->lacking) return t->type = KERN_TYPE_S4, t->data = pairs, KERN_OK;
  TRY(make_constant(g, t, (void *)&bytes));
  for (size_t i = 0, count = element_count(t); i < count; i++)
    bytes[i] = (int8_t)small_integer_at(pairs, i, KERN_TYPE_S4);
  return KERN_OK;
}

static kern_status read_data(flat_table from, flat_vector stored, int32_t type, graph *g, tensor *t) {
  const size_t count = element_count(t), size = type == FILE_FLOAT16 ? 2 : element_size(t);
  const flat_table sparsity = flat_child(from, TENSOR_SPARSITY);
  if (type == FILE_INT4) return read_nibbles(stored, g, t);
  t->data = stored.file->bytes + stored.at;
  if (sparsity.at)
    TRY(make_dense(sparsity, stored, size, g, t));
  else if (stored.count < (uint64_t)count * size)
    return REFUSE("tensor \"%s\" is %s %s, but its buffer has only %zu bytes", t->name,
                  describe_shape(&t->shape).text, tflite_type_name(type).text, stored.count);
  return type == FILE_FLOAT16 ? widen_constant(g, t, t->data) : align_constant(g, t, t->data);
}

/* Newer converters can put the bytes after the FlatBuffer. They then give an offset, which is 1 if there are
 * none. */
flat_vector buffer_bytes(flat_table buffer) {
  const uint64_t offset = (uint64_t)flat_integer(buffer, BUFFER_OFFSET, 8, 0),
                 size = (uint64_t)flat_integer(buffer, BUFFER_SIZE, 8, 0);
  if (offset > 1 && flat_bytes(buffer.file, offset, size))
    return (flat_vector){buffer.file, offset, (size_t)size, 1};
  return flat_list(buffer, BUFFER_DATA, 1);
}

static kern_status read_quantization(flat_table from, arena *memory, tensor *t) {
  const flat_vector scales = flat_list(from, QUANTIZATION_SCALES, 4),
                    zero_points = flat_list(from, QUANTIZATION_ZERO_POINTS, 8);
  if (flat_integer(from, QUANTIZATION_DETAILS_TYPE, 1, 0) != 0)
    t->lacking = "custom quantization, or blocks outside FULLY_CONNECTED";
  if (scales.count == 0) return KERN_OK;
  if (zero_points.count != scales.count && zero_points.count != 1)
    return REFUSE("tensor \"%s\" has %zu scales, but %zu zero points", t->name, scales.count,
                  zero_points.count);
  t->scales.count = scales.count;
  t->scales.axis = to_dimension(flat_integer(from, QUANTIZATION_AXIS, 4, 0));
  if (scales.count > 1 && (t->scales.axis >= t->shape.rank || t->shape.dims[t->scales.axis] != scales.count))
    return REFUSE("tensor \"%s\" is %s, but has %zu scales along axis %zu", t->name,
                  describe_shape(&t->shape).text, scales.count, t->scales.axis);
  float *each_scale = NULL;
  int32_t *each_zero = NULL;
  TRY(ARENA_NEW(memory, each_scale, scales.count));
  TRY(ARENA_NEW(memory, each_zero, scales.count));
  for (size_t i = 0; i < scales.count; i++) {
    const int64_t zero = flat_integer_at(zero_points, zero_points.count > 1 ? i : 0);
    if (zero < lowest_of(t->type) || zero > highest_of(t->type))
      return REFUSE("tensor \"%s\" has the zero point %lld, which is no %s", t->name, (long long)zero,
                    type_text(t->type));
    each_scale[i] = flat_float_at(scales, i);
    each_zero[i] = (int32_t)zero;
  }
  t->scales.values = each_scale;
  t->scales.zero_points = each_zero;
  t->q = (quantization){each_scale[0], each_zero[0]};
  return KERN_OK;
}

extents stored_shape(flat_table tensor_table, bool may_be_open) {
  const flat_vector dims = flat_list(tensor_table, TENSOR_SHAPE, 4);
  extents shape = {.rank = min_size(dims.count, KERN_MAX_RANK)};
  for (size_t i = 0; i < shape.rank; i++) {
    const int64_t dim = flat_integer_at(dims, i);
    shape.dims[i] = dim == -1 && may_be_open ? 1 : to_dimension(dim);
  }
  return shape;
}

uint32_t read_open_axes(flat_table tensor_table, size_t rank) {
  const flat_vector lists[] = {flat_list(tensor_table, TENSOR_SHAPE, 4),
                               flat_list(tensor_table, TENSOR_SHAPE_SIGNATURE, 4)};
  uint32_t axes = 0;
  for (size_t k = 0; k < COUNT_OF(lists); k++)
    for (size_t i = 0; lists[k].count == rank && i < rank; i++)
      axes |= (uint32_t)(flat_integer_at(lists[k], i) == -1) << i;
  return axes;
}

bool find_type(int32_t in_file, kern_type *type) {
  static const struct {
    int32_t in_file;
    kern_type type;
  } types[] = {{FILE_FLOAT32, KERN_TYPE_F32}, {FILE_FLOAT16, KERN_TYPE_F16}, {FILE_INT8, KERN_TYPE_S8},
               {FILE_UINT8, KERN_TYPE_U8},    {FILE_INT32, KERN_TYPE_I32},   {FILE_INT64, KERN_TYPE_I64},
               {FILE_INT16, KERN_TYPE_S16},   {FILE_BOOL, KERN_TYPE_BOOL},   {FILE_COMPLEX64, TYPE_COMPLEX},
               {FILE_RESOURCE, KERN_TYPE_I32}};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (types[i].in_file == in_file) return *type = types[i].type, true;
  return false;
}

kern_status read_tensor(const file_reader *file, flat_table from, bool is_input, graph *g, tensor **made) {
  const char *name = NULL;
  TRY(read_name(g->memory, "", flat_list(from, TENSOR_NAME, 1), &name));
  TRY(new_tensor(g, &(tensor){.name = name}, (extents){0}, made));
  tensor *t = *made;
  const int32_t type = (int32_t)flat_integer(from, TENSOR_TYPE, 1, 0);
  const uint32_t buffer = (uint32_t)flat_integer(from, TENSOR_BUFFER, 4, 0);
  if (buffer != 0 && buffer >= file->buffers.count)
    return REFUSE("tensor \"%s\" names buffer %u, but there are %zu", name, buffer, file->buffers.count);
  const flat_vector stored =
      buffer ? buffer_bytes(flat_table_at(file->buffers, buffer)) : (flat_vector){from.file, 0, 0, 1};
  const bool is_constant = (stored.count > 0 || flat_child(from, TENSOR_SPARSITY).at) && !is_input;

  if (flat_integer(from, TENSOR_IS_VARIABLE, 1, 0)) t->lacking = "tensors that keep state, outside an LSTM";
  if (flat_integer(from, TENSOR_EXTERNAL_BUFFER, 4, 0)) t->lacking = "weights in other files";
  const bool has_nibbles = type == FILE_INT4 && is_constant && !flat_child(from, TENSOR_SPARSITY).at;
  if (!find_type(has_nibbles ? FILE_INT8 : type, &t->type))
    return arena_print(g->memory, &t->lacking, "the type %s", tflite_type_name(type).text);
  if (type == FILE_FLOAT16 && is_constant) t->type = KERN_TYPE_F32;
  if (flat_list(from, TENSOR_SHAPE, 4).count > KERN_MAX_RANK) t->lacking = TOO_MANY_AXES;
  if (t->lacking) return KERN_OK;
  TRY(set_shape(t, stored_shape(from, !is_constant)));
  if (is_narrow(t)) TRY(read_quantization(flat_child(from, TENSOR_QUANTIZATION), g->memory, t));
  return is_constant ? read_data(from, stored, type, g, t) : KERN_OK;
}
