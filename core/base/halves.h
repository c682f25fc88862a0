/* Between floats and the bits of a float16. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
  HALF_LEAST_NORMAL = 0x400,
  HALF_INFINITY = 0x7C00,
  HALF_SIGN = 0x8000,
  EXPONENT_GAP = (127 - 15) << 23
};

static inline float float_of_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t bits_of_float(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_of_half(uint16_t half) {
  const uint32_t size = half & ~(uint32_t)HALF_SIGN;
  const float value = size < HALF_LEAST_NORMAL
                          ? (float)size * 0x1p-24f
                          : float_of_bits((size << 13) + EXPONENT_GAP * (size >= HALF_INFINITY ? 2u : 1u));
  return half & HALF_SIGN ? -value : value;
}

/* For a value that a float16 holds exactly, or a NaN. */
static inline uint16_t half_of_float(float value) {
  const float size = fabsf(value);
  const uint32_t bits = !isfinite(size)   ? HALF_INFINITY | (isnan(size) ? 0x200 : 0)
                        : size < 0x1p-14f ? (uint32_t)(size * 0x1p24f)
                                          : (bits_of_float(size) - EXPONENT_GAP) >> 13;
  return (uint16_t)(bits | (signbit(value) ? HALF_SIGN : 0));
}
