/* float16 and bfloat16, from their definitions. */
#pragma once

#include <math.h>
#include <stdint.h>

/* 16 bits with a sign, an exponent, and a fraction of so many bits: 10 for float16, or 7 for bfloat16. */
static inline double value_of_16_bits(uint16_t bits, int fraction_bits) {
  const int exponents = 1 << (15 - fraction_bits), exponent = (bits >> fraction_bits) % exponents,
            fraction = bits % (1 << fraction_bits);
  const double size = exponent == exponents - 1
                          ? (fraction ? NAN : INFINITY)
                          : ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                                  exponent + !exponent - exponents / 2 + 1 - fraction_bits);
  return bits >> 15 ? -size : size;
}

static inline double nearest_half(double a) {
  if (!(fabs(a) < 65520)) return a * INFINITY;
  return a - remainder(a, exp2(fmax(logb(a), -14) - 10));
}

static inline uint16_t bits_of_nearest_half(double a) {
  const double size = fabs(nearest_half(a)), exponent = fmax(logb(size), -14);
  const double bits = isnan(a)      ? 0x7E00
                      : isinf(size) ? 0x7C00
                                    : (exponent + 14) * 1024 + size * exp2(10 - exponent);
  return (uint16_t)((unsigned)bits | (signbit(a) ? 0x8000 : 0));
}
