/* The part of a convolution's descriptor that says how sums become outputs. */
#pragma once

#include <kern/plugin.h>

/* The fields that the convolutions' descriptors have in common, under the same names. */
typedef struct {
  bool clamp;
  float min, max;
  int32_t input_zero_point, weight_zero_point;
  const kern_requantize_desc *requantize;
} arithmetic_desc;

#define ARITHMETIC_DESC_OF(d)                                                                                \
  (arithmetic_desc) {                                                                                        \
    (d).clamp, (d).min, (d).max, (d).input_zero_point, (d).weight_zero_point, (d).requantize                 \
  }

kern_status check_type(kern_type type);

/* Checks `desc`, and adds it to a shape that has its type and channels. A quantized type also gets `*scales`,
 * to release with free(). */
kern_status arithmetic_describe(arithmetic_desc desc, kern_shape *shape, kern_scale **scales);

bool are_finite(const float *values, size_t count);
