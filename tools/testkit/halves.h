/* float16, from its definition. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline double value_of_half(uint16_t bits) {
  const int exponent = (bits >> 10) % 32, fraction = bits % 1024;
  const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                     : ldexp(fraction, -24);
  return bits >> 15 ? -size : size;
}

static inline double rounded_to_half(double a) {
  if (!(fabs(a) < 65520)) return a * INFINITY;
  return a - remainder(a, exp2(fmax(logb(a), -14) - 10));
}

static inline uint16_t bits_of_nearest_half(double a) {
  const double size = fabs(rounded_to_half(a)), exponent = fmax(logb(size), -14);
  const double bits = isnan(a)      ? 0x7E00
                      : isinf(size) ? 0x7C00
                                    : (exponent + 14) * 1024 + size * exp2(10 - exponent);
  return (uint16_t)((unsigned)bits | (signbit(a) ? 0x8000 : 0));
}
