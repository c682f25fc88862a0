/* Functions of floats that take more than a few instructions. plugin.h gives their bounds. */
#pragma once

#include "simd/simd.h"

/* Softmax is part of quantized models too, so it must give the same bits on every ISA, and cannot fuse. */
INLINE vf32 add_product(vf32 sum, vf32 a, vf32 b, bool may_fuse) {
  return may_fuse ? f_madd(sum, a, b) : f_add(sum, f_mul(a, b));
}

INLINE vf32 power_of_two(lane_mask n) {
  typedef uint32_t bits __attribute__((vector_size(SIMD_BYTES)));
  return (vf32)(((bits)n + 127) << 23);
}

/* e^x is this times 2^n, within 2^-21 relatively. */
INLINE vf32 exponential_fraction(vf32 x, bool may_fuse, lane_mask *n_in_low_bits) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  /* x = n ln 2 + rest. Adding `whole` rounds n to an integer, and leaves that in the low bits. */
  const vf32 whole = f_splat(0x1.8p23f), shifted = add_product(whole, x, f_splat(0x1.715476p0f), may_fuse),
             n = f_sub(shifted, whole);
  const vf32 rest = add_product(add_product(x, n, f_splat(-0x1.62e4p-1f), may_fuse), n,
                                f_splat(-0x1.7f7d1cp-20f), may_fuse);
  vf32 sum = f_splat(terms[0]);
  UNROLLED (i, sizeof terms / sizeof terms[0] - 1)
    sum = add_product(f_splat(terms[i + 1]), sum, rest, may_fuse);
  *n_in_low_bits = (lane_mask)shifted;
  return sum;
}

/* For x from -80 to 80. In that range nothing is denormal. */
INLINE vf32 exponential_within_range(vf32 x, bool may_fuse) {
  lane_mask n;
  const vf32 fraction = exponential_fraction(x, may_fuse, &n);
  return f_mul(fraction, power_of_two(n));
}

/* For any x. 2^n itself may be past the range of floats, so it comes in two factors. */
INLINE vf32 whole_exponential(vf32 x) {
  lane_mask n;
  const vf32 fraction = exponential_fraction(f_clamp(x, f_splat(-104), f_splat(89)), true, &n);
  return f_mul(f_mul(fraction, power_of_two(n >> 1)), power_of_two((n >> 1) + (n & 1)));
}

INLINE vf32 within_range(vf32 x) { return f_clamp(x, f_splat(-80), f_splat(80)); }
INLINE vf32 exponential(vf32 x) {
  return f_select(x < -80, f_splat(0), exponential_within_range(within_range(x), false));
}

INLINE vf32 logistic_of(vf32 x) {
  const vf32 e = exponential_within_range(within_range(-x), true);
  return f_select(x < -80, f_splat(0), f_splat(1) / f_add(f_splat(1), e));
}

/* Near 0 the usual formula would cancel, and the series is short. */
INLINE vf32 tanh_of(vf32 x) {
  const vf32 e = exponential(f_add(x, x)), small = f_clamp(x, f_splat(-1), f_splat(1)),
             square = f_mul(small, small);
  const vf32 series = f_mul(
      small, f_add(f_splat(1), f_mul(square, f_add(f_splat(-1.0f / 3), f_mul(square, f_splat(2.0f / 15))))));
  return f_select(square < 0x1p-7f, series, f_sub(e, f_splat(1)) / f_add(e, f_splat(1)));
}
