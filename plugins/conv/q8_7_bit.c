/* Dynamic-range convolution on x86's multiply of bytes, for weights so small that it cannot saturate. */
#define HAS_7_BIT_WEIGHTS
#include "product/quads.h"

typedef uint8_t stashed;

#include "conv/q8.h"

/* This builds on that. */
#include "conv/dynamic.h"

static bool accepts(const kern_shape *s) { return kern_extended(s)->has_7_bit_weights; }

DYNAMIC_KERNEL(dynamic_conv_7_bit, RANK_ALTERNATIVE, accepts);
