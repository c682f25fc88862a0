/* An operator's options. Each function reads one of the schema's tables, whose fields it names by their
 * numbers. */
#include "model/tflite.h"
#include "model/tflite_names.h"

#include <math.h>

enum { OPERATOR_OPTIONS_TYPE = 3, OPERATOR_OPTIONS };

static int32_t integer(flat_table t, unsigned field) { return (int32_t)flat_integer(t, field, 4, 0); }
static int32_t byte(flat_table t, unsigned field) { return (int32_t)flat_integer(t, field, 1, 0); }

static void read_activation(flat_table t, unsigned field, node *n) {
  static const float bounds[][2] = {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}};
  const size_t kind = (uint8_t)byte(t, field);
  if (kind >= COUNT_OF(bounds)) {
    n->lacking = kind == 4 ? "TANH as a fused activation" : "SIGN_BIT, or a newer fused activation";
    return;
  }
  n->min = bounds[kind][0];
  n->max = bounds[kind][1];
}

/* The width comes before the height. */
static void read_pair(flat_table t, unsigned field, int64_t fallback, int64_t pair[2]) {
  pair[1] = flat_integer(t, field, 4, fallback);
  pair[0] = flat_integer(t, field + 1, 4, fallback);
}

static void read_padding_and_strides(flat_table t, node *n) {
  n->window.is_same = byte(t, 0) == 0;
  if ((uint8_t)byte(t, 0) > 1) n->lacking = "padding other than SAME or VALID";
  read_pair(t, 1, 0, n->window.stride);
}

/* Depthwise options have a multiplier before the activation. LiteRT too goes by the weights'
 * shape instead. */
static void read_convolution(flat_table t, node *n) {
  const unsigned activation = n->code == OP_CONV_2D ? 3 : 4;
  read_padding_and_strides(t, n);
  read_activation(t, activation, n);
  read_pair(t, activation + 1, 1, n->window.dilation);
}

static void read_pool(flat_table t, node *n) {
  read_padding_and_strides(t, n);
  read_pair(t, 3, 0, n->window.taps);
  read_activation(t, 5, n);
  n->window.dilation[0] = n->window.dilation[1] = 1;
}

static void read_fully_connected(flat_table t, node *n) {
  read_activation(t, 0, n);
  if (byte(t, 1) != 0) n->lacking = "FULLY_CONNECTED with shuffled weights";
  n->keeps_dims = byte(t, 2);
  if (flat_child(t, 5).at) n->lacking = "FULLY_CONNECTED with a quantization of its own";
}

static void read_binary(flat_table t, node *n) { read_activation(t, 0, n); }
static void read_factor(flat_table t, node *n) { n->factor = flat_float(t, 0); }
static void read_reducer(flat_table t, node *n) { n->keeps_dims = byte(t, 0); }
static void read_block(flat_table t, node *n) { n->block = integer(t, 0); }
static void read_pack(flat_table t, node *n) { n->axis = integer(t, 1); }

static void read_concatenation(flat_table t, node *n) {
  n->axis = integer(t, 0);
  if (byte(t, 1) != 0) n->lacking = "CONCATENATION with a fused activation"; /* LiteRT refuses it too */
}

static void read_gather(flat_table t, node *n) {
  n->axis = integer(t, 0);
  if (integer(t, 1) != 0) n->lacking = "GATHER with batch_dims";
}

static void read_resize(flat_table t, node *n) {
  const unsigned first = n->code == OP_RESIZE_BILINEAR ? 2 : 0;
  n->aligns_corners = byte(t, first);
  n->has_half_pixels = byte(t, first + 1);
}

static void read_strided_slice(flat_table t, node *n) {
  uint32_t *masks[] = {&n->begin_mask, &n->end_mask, &n->ellipsis_mask, &n->new_axis_mask, &n->shrink_mask};
  for (unsigned i = 0; i < COUNT_OF(masks); i++) *masks[i] = (uint32_t)integer(t, i);
  n->has_relative_ends = byte(t, 5);
}

static kern_status read_list(flat_table t, arena *memory, node *n) {
  const flat_vector list = flat_list(t, 0, 4);
  int32_t *values = NULL;
  if (t.at == 0) return KERN_OK;
  TRY(new_tensor(memory, &(tensor){.name = "options", .type = TYPE_I32}, (extents){1, {list.count}},
                 &n->list));
  TRY(make_constant(memory, n->list, (void *)&values));
  for (size_t i = 0; i < list.count; i++) values[i] = (int32_t)flat_integer_at(list, i);
  return KERN_OK;
}

kern_status tflite_read_options(flat_table from, arena *memory, node *n) {
  static const struct {
    int32_t code, table_type;
    void (*read)(flat_table t, node *n); /* NULL for a table that is one list */
  } readers[] = {
      {OP_CONV_2D, 1, read_convolution},
      {OP_DEPTHWISE_CONV_2D, 2, read_convolution},
      {OP_AVERAGE_POOL_2D, 5, read_pool},
      {OP_MAX_POOL_2D, 5, read_pool},
      {OP_FULLY_CONNECTED, 8, read_fully_connected},
      {OP_SOFTMAX, 9, read_factor},
      {OP_CONCATENATION, 10, read_concatenation},
      {OP_ADD, 11, read_binary},
      {OP_RESIZE_BILINEAR, 15, read_resize},
      {OP_RESHAPE, 17, NULL},
      {OP_MUL, 21, read_binary},
      {OP_GATHER, 23, read_gather},
      {OP_MEAN, 27, read_reducer},
      {OP_REDUCE_PROD, 27, read_reducer},
      {OP_SUB, 28, read_binary},
      {OP_DIV, 29, read_binary},
      {OP_SQUEEZE, 30, NULL},
      {OP_STRIDED_SLICE, 32, read_strided_slice},
      {OP_PACK, 59, read_pack},
      {OP_RESIZE_NEAREST_NEIGHBOR, 74, read_resize},
      {OP_LEAKY_RELU, 75, read_factor},
      {OP_DEPTH_TO_SPACE, 94, read_block},
  };
  n->min = -INFINITY;
  n->max = INFINITY;
  const flat_table options = flat_child(from, OPERATOR_OPTIONS);
  for (size_t i = 0; i < COUNT_OF(readers); i++) {
    if (readers[i].code != n->code) continue;
    const int32_t type = byte(from, OPERATOR_OPTIONS_TYPE);
    if (type != 0 && type != readers[i].table_type)
      return REFUSE("operator %zu (%s) has the options of another operator", n->index,
                    tflite_operator_name(n->code).text);
    const flat_table table = type ? options : (flat_table){from.file, 0};
    if (readers[i].read == NULL) return read_list(table, memory, n);
    readers[i].read(table, n);
  }
  return KERN_OK;
}
