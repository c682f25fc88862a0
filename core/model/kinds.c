#include "model/kinds.h"

#include "model/layers/layers.h"
#include "model/tflite_names.h"

enum {
  ON_SHAPES = TAKES_INTEGERS | ONLY_CONSTANTS | ONLY_INTEGERS,
  CONVOLVES = CALCULATES | HAS_WEIGHTS | CLAMPS,
  MAPS = CALCULATES | IS_ELEMENTWISE
};

static const kind kinds[] = {
    {OP_CONV_2D, 1, 2, 3, CONVOLVES, infer_convolution, lower_convolution},
    {OP_DEPTHWISE_CONV_2D, 1, 2, 3, CONVOLVES, infer_convolution, lower_convolution},
    {OP_FULLY_CONNECTED, 1, 2, 3, CONVOLVES, infer_fully_connected, lower_convolution},

    {OP_ADD, 2, 2, 2, MAPS | CLAMPS | TAKES_INTEGERS, infer_binary, lower_binary},
    {OP_SUB, 2, 2, 2, MAPS | CLAMPS | TAKES_INTEGERS, infer_binary, lower_binary},
    {OP_MUL, 2, 2, 2, MAPS | CLAMPS | TAKES_INTEGERS, infer_binary, lower_binary},
    {OP_PRELU, 2, 2, 2, MAPS, infer_binary, lower_binary},

    {OP_RELU, 1, 1, 1, MAPS, infer_same_shape, lower_relu},
    {OP_RELU6, 1, 1, 1, MAPS, infer_same_shape, lower_relu},
    {OP_RELU_N1_TO_1, 1, 1, 1, MAPS, infer_same_shape, lower_relu},
    {OP_RELU_0_TO_1, 1, 1, 1, MAPS, infer_same_shape, lower_relu},
    {OP_LEAKY_RELU, 1, 1, 1, MAPS, infer_same_shape, lower_leaky_relu},
    {OP_HARD_SWISH, 1, 1, 1, MAPS, infer_same_shape, lower_curve},
    {OP_LOGISTIC, 1, 1, 1, MAPS, infer_same_shape, lower_curve},
    {OP_TANH, 1, 1, 1, MAPS, infer_same_shape, lower_curve},
    {OP_SOFTMAX, 1, 1, 1, CALCULATES, infer_same_shape, lower_softmax},
    {OP_QUANTIZE, 1, 1, 1, MAPS | CHANGES_TYPE, infer_conversion, lower_conversion},
    {OP_DEQUANTIZE, 1, 1, 1, MAPS | CHANGES_TYPE, infer_conversion, lower_conversion},

    {OP_AVERAGE_POOL_2D, 1, 1, 1, CLAMPS, infer_pool, lower_pool},
    {OP_MAX_POOL_2D, 1, 1, 1, CLAMPS, infer_pool, lower_pool},
    {OP_MEAN, 1, 2, 2, CALCULATES, infer_reduction, lower_mean},
    {OP_RESIZE_BILINEAR, 1, 2, 2, 0, infer_resize, lower_resize},
    {OP_RESIZE_NEAREST_NEIGHBOR, 1, 2, 2, 0, infer_resize, lower_resize},

    {OP_RESHAPE, 1, 1, 2, TAKES_INTEGERS, infer_reshape, lower_as_alias},
    {OP_SQUEEZE, 1, 1, 1, TAKES_INTEGERS, infer_squeeze, lower_as_alias},
    {OP_EXPAND_DIMS, 1, 2, 2, TAKES_INTEGERS, infer_expand_dims, lower_as_alias},
    {OP_TRANSPOSE, 1, 2, 2, TAKES_INTEGERS, infer_transpose, lower_as_copy},
    {OP_TILE, 1, 2, 2, TAKES_INTEGERS, infer_tile, lower_as_copy},
    {OP_DEPTH_TO_SPACE, 1, 1, 1, 0, infer_depth_to_space, lower_as_copy},
    {OP_STRIDED_SLICE, 1, 4, 4, TAKES_INTEGERS, infer_strided_slice, lower_as_copy},
    {OP_SLICE, 1, 3, 3, TAKES_INTEGERS, infer_slice, lower_as_copy},
    {OP_PAD, 1, 2, 2, TAKES_INTEGERS, infer_pad, lower_pad},
    {OP_CONCATENATION, ANY_NUMBER, 1, ANY_NUMBER, TAKES_INTEGERS, infer_join, lower_join},
    {OP_PACK, ANY_NUMBER, 1, ANY_NUMBER, TAKES_INTEGERS, infer_join, lower_join},
    {OP_SPACE_TO_BATCH_ND, 1, 3, 3, 0, infer_batch_blocks, lower_batch_blocks},
    {OP_BATCH_TO_SPACE_ND, 1, 3, 3, 0, infer_batch_blocks, lower_batch_blocks},

    {OP_SHAPE, 1, 1, 1, TAKES_INTEGERS | CHANGES_TYPE, infer_shape_of, fold_shape_of},
    {OP_CAST, 1, 1, 1, TAKES_INTEGERS | ONLY_CONSTANTS | CHANGES_TYPE, infer_same_shape, fold_cast},
    {OP_GATHER, 1, 2, 2, ON_SHAPES, infer_gather, fold_gather},
    {OP_REDUCE_PROD, 1, 2, 2, ON_SHAPES, infer_reduction, fold_product},
    {OP_DIV, 2, 2, 2, ON_SHAPES, infer_binary, fold_integers},
    {OP_FLOOR_DIV, 2, 2, 2, ON_SHAPES, infer_binary, fold_integers},
    {OP_FLOOR_MOD, 2, 2, 2, ON_SHAPES, infer_binary, fold_integers},
    {OP_MAXIMUM, 2, 2, 2, ON_SHAPES, infer_binary, fold_integers},
    {OP_MINIMUM, 2, 2, 2, ON_SHAPES, infer_binary, fold_integers},
};

const kind *find_kind(int32_t code) {
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (kinds[i].code == code) return &kinds[i];
  return NULL;
}
