#include "operators/table.h"

/* `member` is the operator's function in a kern_kernel. */
#define OPERATOR(id, name, member) KERN_OPERATOR_##id, name, offsetof(kern_kernel, member)

#define F32_TYPE KERN_TYPE_BIT(KERN_TYPE_F32)
#define Q8_TYPE (KERN_TYPE_BIT(KERN_TYPE_S8) | KERN_TYPE_BIT(KERN_TYPE_U8))
#define EVERY_TYPE (F32_TYPE | Q8_TYPE)

const operator_info operator_table[] = {
    {OPERATOR(RMAX, "rmax", rmax), 0, NOT_TUNED},
    {OPERATOR(WINDOW, "window", window), 0, NOT_TUNED},
    {OPERATOR(REQUANTIZE, "requantize", requantize), Q8_TYPE, NOT_TUNED},
    {OPERATOR(DWCONV, "dwconv", dwconv), EVERY_TYPE, TUNED_BY_LAYER},
    {OPERATOR(POINTWISE, "pointwise", pointwise), 0, TUNED_BY_CHANNELS},
    {OPERATOR(CONV, "conv", conv), EVERY_TYPE, TUNED_BY_LAYER},
    {OPERATOR(ADD, "add", elementwise), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(SUBTRACT, "subtract", elementwise), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(MULTIPLY, "multiply", elementwise), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(PRELU, "prelu", elementwise), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(HARD_SWISH, "hard_swish", elementwise), F32_TYPE, NOT_TUNED},
    {OPERATOR(LOGISTIC, "logistic", elementwise), F32_TYPE, NOT_TUNED},
    {OPERATOR(SWISH, "swish", elementwise), F32_TYPE, NOT_TUNED},
    {OPERATOR(TANH, "tanh", elementwise), F32_TYPE, NOT_TUNED},
    {OPERATOR(SOFTMAX, "softmax", elementwise), F32_TYPE, NOT_TUNED},
    {OPERATOR(LOOKUP, "lookup", elementwise), Q8_TYPE, NOT_TUNED},
    {OPERATOR(QUANTIZE, "quantize", elementwise), Q8_TYPE, NOT_TUNED},
    {OPERATOR(DEQUANTIZE, "dequantize", elementwise), Q8_TYPE, NOT_TUNED},
    {OPERATOR(MAX_POOL, "max_pool", pool), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(AVERAGE_POOL, "average_pool", pool), EVERY_TYPE, NOT_TUNED},
    {OPERATOR(MEAN, "mean", pool), Q8_TYPE, NOT_TUNED},
    {OPERATOR(RESIZE, "resize", resize), EVERY_TYPE, NOT_TUNED},
    {0},
};
