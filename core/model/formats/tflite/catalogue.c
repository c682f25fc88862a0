/* What the file stores of its tensors, whether or not kern can use them. */
#include "base/validate.h"
#include "model/formats/tflite/reader.h"

static kern_status describe_scales(flat_table from, arena *memory, kern_tensor_info *info) {
  const flat_vector scales = flat_list(from, QUANTIZATION_SCALES, 4),
                    zeros = flat_list(from, QUANTIZATION_ZERO_POINTS, 8);
  if (scales.count == 0) return KERN_OK;
  float *each_scale = NULL;
  int32_t *each_zero = NULL;
  TRY(ARENA_NEW(memory, each_scale, scales.count));
  TRY(ARENA_NEW(memory, each_zero, scales.count));
  for (size_t i = 0; i < scales.count; i++) {
    each_scale[i] = flat_float_at(scales, i);
    each_zero[i] = zeros.count ? (int32_t)flat_integer_at(zeros, i % zeros.count) : 0;
  }
  info->scale_count = scales.count;
  info->scale_axis = (uint32_t)flat_integer(from, QUANTIZATION_AXIS, 4, 0);
  info->scales = each_scale, info->zero_points = each_zero;
  if (scales.count == 1) info->scale = each_scale[0], info->zero_point = each_zero[0];
  return KERN_OK;
}

static kern_status describe_stored(flat_table from, arena *memory, kern_tensor_info *info) {
  const int32_t type = (int32_t)flat_integer(from, TENSOR_TYPE, 1, 0);
  const flat_vector dims = flat_list(from, TENSOR_SHAPE, 4);
  size_t *shape = NULL;
  TRY(ARENA_NEW(memory, shape, dims.count));
  for (size_t i = 0; i < dims.count; i++)
    shape[i] = flat_integer_at(dims, i) < 0 ? 1 : (size_t)flat_integer_at(dims, i);
  info->is_computed = flat_integer(from, TENSOR_IS_VARIABLE, 1, 0) != 0;
  info->shape = shape, info->rank = dims.count;
  const extents limited = stored_shape(from, true);
  if (dims.count <= KERN_MAX_RANK) info->open_axes = read_open_axes(from, dims.count);
  const bool is_public = type != FILE_COMPLEX64 && type != FILE_RESOURCE;
  if (is_public && find_type(type, &info->type) && dims.count <= KERN_MAX_RANK && is_within_limit(&limited))
    info->bytes = elements_in(&limited) * type_size(info->type);
  TRY(read_name(memory, "", flat_list(from, TENSOR_NAME, 1), &info->name));
  TRY(arena_print(memory, &info->stored_type, "%s", tflite_type_name(type).text));
  return describe_scales(flat_child(from, TENSOR_QUANTIZATION), memory, info);
}

static kern_status mark_computed(file_reader *file, flat_vector operators, kern_tensor_info *tensors,
                                 size_t count) {
  TRY(check_range("the number of operators", file->operator_count += operators.count, 0,
                  KERN_MAX_MODEL_OPERATORS));
  for (size_t i = 0; i < operators.count; i++) {
    const flat_vector outputs = flat_list(flat_table_at(operators, i), OPERATOR_OUTPUTS, 4);
    TRY(arena_charge(&file->net->memory,
                     outputs.count)); /* operators may share a list, so this bounds the time */
    for (size_t k = 0; k < outputs.count; k++)
      if ((uint64_t)flat_integer_at(outputs, k) < count) tensors[flat_integer_at(outputs, k)].is_computed = 1;
  }
  return KERN_OK;
}

kern_status list_tensors(file_reader *file) {
  network *net = file->net;
  for (size_t g = 0; g < file->subgraphs.count; g++) {
    const flat_table subgraph = flat_table_at(file->subgraphs, g);
    const flat_vector tensors = flat_list(subgraph, SUBGRAPH_TENSORS, 4);
    const size_t first = net->tensor_count;
    TRY(check_range("the number of tensors", first + tensors.count, 0, KERN_MAX_MODEL_TENSORS));
    for (size_t i = 0; i < tensors.count; i++) {
      TRY(ARENA_APPEND(&net->memory, net->tensors, net->tensor_count));
      net->tensors[first + i] = (kern_tensor_info){.index = i, .graph = g};
      TRY(describe_stored(flat_table_at(tensors, i), &net->memory, &net->tensors[first + i]));
    }
    if (tensors.count)
      TRY(mark_computed(file, flat_list(subgraph, SUBGRAPH_OPERATORS, 4), net->tensors + first,
                        tensors.count));
  }
  return KERN_OK;
}

kern_status find_listed_tensor(const network *net, int64_t graph_index, int64_t index,
                               kern_tensor_info *info) {
  for (size_t i = 0; i < net->tensor_count; i++)
    if ((int64_t)net->tensors[i].graph == graph_index && (int64_t)net->tensors[i].index == index)
      return *info = net->tensors[i], KERN_OK;
  return REFUSE("the model names tensor %lld of subgraph %lld, but has none such", (long long)index,
                (long long)graph_index);
}
