/* Types, and the constants that a TensorProto holds. */
#include "base/memory.h"
#include "model/formats/constants.h"
#include "model/formats/onnx/reader.h"

enum {
  TENSOR_DIMS = 1,
  TENSOR_TYPE,
  TENSOR_SEGMENT,
  TENSOR_FLOATS,
  TENSOR_SMALL_INTEGERS,
  TENSOR_INTEGERS = 7,
  TENSOR_BYTES = 9,
  TENSOR_DOUBLES,
  TENSOR_IS_EXTERNAL = 14
};

const char *stored_type_name(int64_t in_file) {
  static const char names[][15] = {
      "UNDEFINED",      "FLOAT32",  "UINT8",        "INT8",           "UINT16",
      "INT16",          "INT32",    "INT64",        "STRING",         "BOOL",
      "FLOAT16",        "FLOAT64",  "UINT32",       "UINT64",         "COMPLEX64",
      "COMPLEX128",     "BFLOAT16", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2",
      "FLOAT8E5M2FNUZ", "UINT4",    "INT4",         "FLOAT4E2M1",     "FLOAT8E8M0",
      "UINT2",          "INT2"};
  return (uint64_t)in_file < COUNT_OF(names) ? names[in_file] : "UNKNOWN";
}

kern_status set_type(const scope *s, int64_t in_file, tensor *t) {
  static const struct {
    int64_t in_file;
    kern_type type;
  } types[] = {
      {FILE_FLOAT, KERN_TYPE_F32}, {2, KERN_TYPE_U8},  {3, KERN_TYPE_S8},   {5, KERN_TYPE_S16},
      {6, KERN_TYPE_I32},          {7, KERN_TYPE_I64}, {9, KERN_TYPE_BOOL}, {FILE_FLOAT16, KERN_TYPE_F32},
      {11, KERN_TYPE_F64},         {21, KERN_TYPE_U4}, {22, KERN_TYPE_S4}};
  t->is_float16 = in_file == FILE_FLOAT16;
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (types[i].in_file == in_file) return t->type = types[i].type, KERN_OK;
  return arena_print(&s->file->net->memory, &t->lacking, "the type %s", stored_type_name(in_file));
}

static kern_status read_dims(message m, tensor *t) {
  int64_t dims[KERN_MAX_RANK];
  extents shape = {.rank = read_numbers(m, TENSOR_DIMS, false, dims, sizeof *dims, KERN_MAX_RANK)};
  if (shape.rank > KERN_MAX_RANK) return t->lacking = TOO_MANY_AXES, KERN_OK;
  for (size_t i = 0; i < shape.rank; i++) shape.dims[i] = to_dimension(dims[i]);
  return set_shape(t, shape);
}

/* Elements that are listed one by one become bytes like the raw ones. */
static kern_status read_listed(message m, size_t size, graph *g, const tensor *t, message *bytes) {
  const bool are_floats = is_real(t) && size == element_size(t);
  const uint32_t field = are_floats ? (t->type == KERN_TYPE_F64 ? TENSOR_DOUBLES : TENSOR_FLOATS)
                         : t->type == KERN_TYPE_I64 ? TENSOR_INTEGERS
                                                    : TENSOR_SMALL_INTEGERS;
  const size_t room = min_size(element_count(t), m.size);
  uint8_t *values = NULL;
  TRY(arena_allocate(g->constants, room, size, (void *)&values));
  bytes->bytes = values;
  bytes->size = bytes_of(read_numbers(m, field, are_floats, values, size, room), size);
  return KERN_OK;
}

static bool is_within_function(const scope *s) {
  while (s && s->caller == NULL) s = s->outer;
  return s != NULL;
}

kern_status read_constant(scope *s, message m, tensor *t) {
  const int64_t type = integer_field(m, TENSOR_TYPE, 0);
  TRY(set_type(s, type, t));
  TRY(read_dims(m, t));
  if (child_of(m, TENSOR_SEGMENT).bytes) t->lacking = "tensors in segments";
  if (t->lacking) return KERN_OK;
  /* Nibbles are stored in pairs. */
  const size_t size = type == FILE_FLOAT16 ? 2 : max_size(element_size(t), 1),
               count = is_nibble_type(t->type) ? byte_count(t) : element_count(t);
  const bool is_external = integer_field(m, TENSOR_IS_EXTERNAL, 0) == 1;
  message bytes = child_of(m, TENSOR_BYTES);
  if (is_external) {
    bytes.size = bytes_of(count, size);
    TRY(read_external_bytes(s->file, m, t->name, &bytes));
  }
  if (bytes.bytes == NULL) TRY(read_listed(m, size, s->graph, t, &bytes));
  if (bytes.size != (uint64_t)count * size)
    return REFUSE("tensor \"%s\" is %s %s, but has %zu bytes", t->name, describe_shape(&t->shape).text,
                  stored_type_name(type), bytes.size);
  TRY((type == FILE_FLOAT16 ? widen_constant : align_constant)(s->graph, t, bytes.bytes));
  const bool is_read_once = is_external || !is_within_function(s); /* which is read for each call */
  if (t->data != bytes.bytes && is_read_once && s->file->file.path) discard_pages(bytes.bytes, bytes.size);
  return KERN_OK;
}
