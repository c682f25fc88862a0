/* The numbers and names that TFLite's schema gives to operators and types. */
#pragma once

#include <stdint.h>

// clang-format off
enum {
  OP_ADD = 0, OP_AVERAGE_POOL_2D = 1, OP_CONCATENATION = 2, OP_CONV_2D = 3, OP_DEPTHWISE_CONV_2D = 4,
  OP_DEPTH_TO_SPACE = 5, OP_DEQUANTIZE = 6, OP_FULLY_CONNECTED = 9, OP_LOGISTIC = 14, OP_MAX_POOL_2D = 17,
  OP_MUL = 18, OP_RELU = 19, OP_RELU_N1_TO_1 = 20, OP_RELU6 = 21, OP_RESHAPE = 22, OP_RESIZE_BILINEAR = 23,
  OP_SOFTMAX = 25, OP_TANH = 28, OP_CUSTOM = 32, OP_PAD = 34, OP_GATHER = 36, OP_BATCH_TO_SPACE_ND = 37,
  OP_SPACE_TO_BATCH_ND = 38, OP_TRANSPOSE = 39, OP_MEAN = 40, OP_SUB = 41, OP_DIV = 42, OP_SQUEEZE = 43,
  OP_STRIDED_SLICE = 45, OP_CAST = 53, OP_PRELU = 54, OP_MAXIMUM = 55, OP_MINIMUM = 57, OP_SLICE = 65,
  OP_TILE = 69, OP_EXPAND_DIMS = 70, OP_SHAPE = 77, OP_REDUCE_PROD = 81, OP_PACK = 83, OP_FLOOR_DIV = 90,
  OP_FLOOR_MOD = 95, OP_RESIZE_NEAREST_NEIGHBOR = 97, OP_LEAKY_RELU = 98, OP_QUANTIZE = 114,
  OP_HARD_SWISH = 117, OP_RELU_0_TO_1 = 152
};
// clang-format on

enum { FILE_FLOAT32, FILE_FLOAT16, FILE_INT32, FILE_UINT8, FILE_INT64, FILE_INT8 = 9 };

typedef struct {
  char text[48];
} short_name;

short_name tflite_operator_name(int32_t code);
short_name tflite_type_name(int32_t type);
