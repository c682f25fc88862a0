/* What the scalar kernels share. */
#pragma once

#include <kern/plugin.h>

#define UNROLLED(i, count)                                                                                   \
  _Pragma("GCC unroll 4") for (size_t i = 0; i < (count); i++) // NOLINT(bugprone-macro-parentheses)
#define INLINE static inline __attribute__((always_inline))

/* The product is rounded on its own, also where floats are held with extra precision. */
INLINE float multiply_add(float sum, float a, float b) {
  const float product = a * b;
  return sum + product;
}

INLINE float clamp_f32(float value, const kern_shape *shape) {
  value = value < shape->min ? shape->min : value;
  return value > shape->max ? shape->max : value;
}

INLINE int64_t clamp_integer(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : value > high ? high : value;
}

/* The byte that stands for `x`, in either output type. */
INLINE uint8_t requantize_one(int32_t x, const kern_scale *scale, const kern_shape *shape) {
  int64_t y = 0;
  if (shape->rounding == KERN_ROUNDING_FLOAT) {
    float scaled = (float)x * scale->scale;
    scaled = scaled < -512 ? -512 : scaled > 512 ? 512 : scaled;
    const float rounded = scaled + 0x1.8p23f; /* floats of this size are whole numbers */
    y = (int32_t)rounded - 0xC00000;
  } else {
    int64_t offset = INT64_C(1) << (scale->shift - 1);
    if (shape->rounding == KERN_ROUNDING_ONCE)
      offset -= x < 0;
    else if (scale->shift > 31)
      offset += x < 0 ? -(1 << 30) : 1 << 30; /* both roundings in one */
    y = ((int64_t)x * scale->multiplier + offset) >> scale->shift;
  }
  return (uint8_t)clamp_integer(y + shape->output_zero_point, shape->output_min, shape->output_max);
}
