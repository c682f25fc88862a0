/* What the scalar kernels share. */
#pragma once

#include "base/types.h"

#include <kern/plugin.h>

#define UNROLLED(i, count)                                                                                   \
  _Pragma("GCC unroll 4") for (size_t i = 0; i < (count); i++) // NOLINT(bugprone-macro-parentheses)
#define INLINE static inline __attribute__((always_inline))

/* The product is rounded on its own, also where floats are held with extra precision. */
INLINE float multiply_add(float sum, float a, float b) {
  const float rounded = a * b;
  return sum + rounded;
}

INLINE float clamp_f32(float value, const kern_shape *shape) {
  value = value < shape->min ? shape->min : value;
  return value > shape->max ? shape->max : value;
}

INLINE int64_t clamp_integer(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : value > high ? high : value;
}

INLINE int32_t round_to_even(float x) {
  x = x < -512 ? -512 : x > 512 ? 512 : x; /* past this, any output saturates */
  const float rounded = x + 0x1.8p23f;     /* floats of this size are whole numbers */
  return (int32_t)rounded - 0xC00000;
}

INLINE int64_t rescale(int32_t x, const kern_scale *scale, kern_rounding rounding) {
  if (rounding == KERN_ROUNDING_FLOAT) return round_to_even((float)x * scale->scale);
  int64_t offset = INT64_C(1) << (scale->shift - 1);
  if (rounding == KERN_ROUNDING_ONCE)
    offset -= x < 0;
  else if (scale->shift > 31)
    offset += x < 0 ? -(1 << 30) : 1 << 30; /* both roundings in one */
  return ((int64_t)x * scale->multiplier + offset) >> scale->shift;
}

/* The byte that stands for `y`, in either output type. */
INLINE uint8_t output_byte(int64_t y, const kern_shape *shape) {
  return (uint8_t)clamp_integer(y + shape->output_zero_point, shape->output_min, shape->output_max);
}

INLINE uint8_t requantize_one(int32_t x, const kern_scale *scale, const kern_shape *shape) {
  return output_byte(rescale(x, scale, shape->rounding), shape);
}

INLINE int32_t byte_at(const void *bytes, size_t index, kern_type type) {
  return type == KERN_TYPE_S8 ? ((const int8_t *)bytes)[index] : ((const uint8_t *)bytes)[index];
}

/* Of a type of 4 or 8 bits. */
INLINE int32_t small_integer_at(const void *data, size_t index, kern_type type) {
  if (type != KERN_TYPE_S4 && type != KERN_TYPE_U4) return byte_at(data, index, type);
  const int32_t nibble = ((const uint8_t *)data)[index / 2] >> index % 2 * 4 & 15;
  return type == KERN_TYPE_S4 ? (nibble ^ 8) - 8 : nibble;
}

/* Of each column of a PRODUCT. */
INLINE size_t blocks_of(const kern_extended_shape *s) {
  return (s->base.input_channels + s->block_size - 1) / s->block_size;
}

INLINE float prelu(float x, float slope) { return x < 0 ? x * slope : x; }

INLINE float hard_swish_f32(float x) {
  const float sixth = 1.0f / 6, gate = multiply_add(0.5f, x, sixth);
  return x * (gate < 0 ? 0 : gate > 1 ? 1 : gate);
}

/* The activation of a float layer's channel, or else its clamp. */
INLINE float activated(float sum, kern_activation activation, const float *slopes, size_t channel,
                       const kern_shape *shape) {
  return activation == KERN_ACTIVATION_PRELU        ? prelu(sum, slopes[channel])
         : activation == KERN_ACTIVATION_HARD_SWISH ? hard_swish_f32(sum)
                                                    : clamp_f32(sum, shape);
}

/* Where tap (ky, kx) of output (y, x) is in the input; false in the padding. Before the edge, positions wrap
 * around to huge values. */
INLINE bool locate(const kern_dwconv_args *a, size_t y, size_t x, size_t ky, size_t kx, size_t *offset) {
  const size_t row = y * a->shape->stride_height + ky * a->shape->dilation_height - a->pad_top;
  const size_t column = x * a->shape->stride_width + kx * a->shape->dilation_width - a->pad_left;
  *offset = row * a->input_row_stride + column * a->input_pixel_stride;
  return row < a->input_height && column < a->input_width;
}

/* A score of ATTENTION after the element of a term that lies at that index. */
INLINE float with_score_term(float score, const kern_score_term *term, size_t index) {
  if (term->type == KERN_TYPE_F32) return score + ((const float *)term->values.first)[index];
  const bool is_hidden = (((const uint8_t *)term->values.first)[index] != 0) == term->hidden_at;
  return !is_hidden ? score : term->replaces ? term->fill : score + term->fill;
}
