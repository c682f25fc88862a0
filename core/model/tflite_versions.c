/* A converter raises an operator's version when it uses a type or an option that older runtimes would
 * misread. So a version newer than those below may mean something that kern would silently get wrong. */
#include "model/tflite.h"
#include "model/tflite_names.h"

/* Those of LiteRT 2.4. */
// clang-format off
static const uint8_t newest_versions[] = {
  [OP_ADD] = 6, [OP_AVERAGE_POOL_2D] = 3, [OP_BATCH_TO_SPACE_ND] = 4, [OP_CAST] = 10, [OP_CONCATENATION] = 7,
  [OP_CONV_2D] = 8, [OP_DEPTHWISE_CONV_2D] = 7, [OP_DEPTH_TO_SPACE] = 2, [OP_DEQUANTIZE] = 10, [OP_DIV] = 2,
  [OP_EXPAND_DIMS] = 1, [OP_FLOOR_DIV] = 3, [OP_FLOOR_MOD] = 2, [OP_FULLY_CONNECTED] = 17, [OP_GATHER] = 8,
  [OP_HARD_SWISH] = 1, [OP_LEAKY_RELU] = 2, [OP_LOGISTIC] = 3, [OP_MAXIMUM] = 4, [OP_MAX_POOL_2D] = 3,
  [OP_MEAN] = 3, [OP_MINIMUM] = 4, [OP_MUL] = 8, [OP_PACK] = 5, [OP_PAD] = 6, [OP_PRELU] = 1,
  [OP_QUANTIZE] = 6, [OP_REDUCE_PROD] = 2, [OP_RELU] = 3, [OP_RELU6] = 3, [OP_RELU_0_TO_1] = 1,
  [OP_RELU_N1_TO_1] = 1, [OP_RESHAPE] = 1, [OP_RESIZE_BILINEAR] = 4, [OP_RESIZE_NEAREST_NEIGHBOR] = 4,
  [OP_SHAPE] = 1, [OP_SLICE] = 8, [OP_SOFTMAX] = 4, [OP_SPACE_TO_BATCH_ND] = 4, [OP_SQUEEZE] = 2,
  [OP_STRIDED_SLICE] = 8, [OP_SUB] = 5, [OP_TANH] = 3, [OP_TILE] = 3, [OP_TRANSPOSE] = 9,
};
// clang-format on

kern_status tflite_check_version(int64_t version, arena *memory, node *n) {
  const int newest = (uint32_t)n->code < COUNT_OF(newest_versions) ? newest_versions[n->code] : 0;
  if (newest == 0 || version <= newest) return KERN_OK;
  return arena_print(memory, &n->lacking, "version %lld of %s (it knows up to %d)", (long long)version,
                     tflite_operator_name(n->code).text, newest);
}
