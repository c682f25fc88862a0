/* Functions of floats that take more than a few instructions. plugin.h gives their bounds. */
#pragma once

#include "elementwise/rounding.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Softmax is part of quantized models too, so it must give the same bits on every ISA, and cannot fuse. */
INLINE vf32 add_product(vf32 sum, vf32 a, vf32 b, bool may_fuse) {
  return may_fuse ? f_madd_onto_constant(sum, a, b) : f_add(sum, f_mul(a, b));
}

/* The terms go from the highest power down. */
INLINE vf32 polynomial(vf32 x, const float *terms, size_t count, bool may_fuse) {
  vf32 sum = f_splat(terms[0]);
  UNROLLED (i, count - 1) sum = add_product(f_splat(terms[i + 1]), sum, x, may_fuse);
  return sum;
}

/* x = n ln 2 + rest. Adding `whole` rounds n to an integer, and leaves n + `bias` in the low bits. */
typedef struct {
  vf32 n;
  lane_mask biased;
} doublings;

INLINE doublings doublings_of(vf32 x, bool may_fuse, float bias) {
  const vf32 whole = f_splat(0x1.8p23f + bias),
             shifted = add_product(whole, x, f_splat(0x1.715476p0f), may_fuse);
  return (doublings){f_sub(shifted, whole), (lane_mask)shifted};
}

/* ln 2 comes in two parts, of which the first has few enough bits for its product to be exact. */
INLINE vf32 precise_rest(vf32 x, vf32 n, bool may_fuse) {
  return add_product(add_product(x, n, f_splat(-0x1.62e4p-1f), may_fuse), n, f_splat(-0x1.7f7d1cp-20f),
                     may_fuse);
}

INLINE vf32 power_of_two(lane_mask biased) {
  typedef uint32_t bits __attribute__((vector_size(SIMD_BYTES)));
  return (vf32)((bits)biased << 23);
}

/* e^(sign * rest), by the polynomial of this degree whose worst relative error is least: 1e-7. */
INLINE vf32 near_exponential(vf32 rest, float sign) {
  const float terms[] = {sign * 0x1.0fa64ap-7f, 0x1.573ceap-5f,        sign * 0x1.555a78p-3f,
                         0x1.fffdcp-2f,         sign * 0x1.fffff6p-1f, 1};
  return polynomial(rest, terms, COUNT_OF(terms), true);
}

/* For any x. 2^n itself may be past the range of floats, so it comes in two factors. */
INLINE vf32 whole_exponential(vf32 x) {
  x = f_clamp(x, f_splat(-104), f_splat(89));
  const doublings d = doublings_of(x, true, 2 * 127);
  const vf32 fraction = near_exponential(precise_rest(x, d.n, true), 1);
  return f_mul(f_mul(fraction, power_of_two(d.biased >> 1)), power_of_two(d.biased - (d.biased >> 1)));
}

INLINE vf32 zero_where(lane_mask mask, vf32 x) { return (vf32)((lane_mask)x & ~mask); }

/* In place, for x up to 0, by the steps in docs/arithmetic.md. Above -80 nothing is denormal. Each step waits
 * for the one before, so several vectors go through them side by side. */
enum { SIDE_BY_SIDE = 4 };

INLINE void softmax_exponentials(vf32 *x, size_t count) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  vf32 rest[SIDE_BY_SIDE], scale[SIDE_BY_SIDE];
  UNROLLED (i, count) {
    const vf32 within = f_at_least(x[i], f_splat(-80));
    const doublings d = doublings_of(within, false, 0);
    rest[i] = precise_rest(within, d.n, false);
    scale[i] = zero_where(x[i] < -80, power_of_two(d.biased + 127));
    x[i] = f_splat(terms[0]);
  }
  UNROLLED (term, COUNT_OF(terms) - 1)
    UNROLLED (i, count) {
      x[i] = add_product(f_splat(terms[term + 1]), x[i], rest[i], false);
      IN_ORDER(x[i]);
    }
  UNROLLED (i, count) x[i] = f_mul(x[i], scale[i]);
}

/* e^(sign * x) in two factors. The second is 0 or infinite at the ends of the range that callers clamp x to.
 * Taking off ln 2 in one part leaves a relative error of up to 2^-21. */
typedef struct {
  vf32 fraction, power;
} split_exponential;

INLINE split_exponential quick_exponential(vf32 x, float sign) {
  const vf32 whole = f_splat(0x1.8p23f + 127),
             shifted = f_madd_onto_constant(whole, x, f_splat(sign * 0x1.715476p0f));
  const vf32 rest = f_madd(x, f_sub(shifted, whole), f_splat(sign * -0x1.62e43p-1f));
  return (split_exponential){near_exponential(rest, sign), power_of_two((lane_mask)shifted)};
}

/* 1 + e^-x, by which the logistic and swish divide. */
INLINE vf32 inverse_logistic_of(vf32 x) {
  const split_exponential e = quick_exponential(f_clamp(x, f_splat(-88.6f), f_splat(20)), -1);
  return f_madd_onto_constant(f_splat(1), e.fraction, e.power);
}

/* The ratio of polynomials of these degrees whose worst error up to 8 is least. With its roundings it is
 * within 4e-7. The limit is the first float at which it reaches 1. */
INLINE vf32 tanh_of(vf32 x) {
  static const float above[] = {0x1.054a5ap-26f, 0x1.6f1462p-16f, 0x1.d404a4p-9f, 0x1.1353eap-3f, 1},
                     below[] = {0x1.c91572p-21f, 0x1.658b62p-12f, 0x1.ac9f4p-6f, 0x1.deff48p-2f, 1};
  const float limit = HAS_FMA ? 0x1.03260cp3f : 0x1.008fbap3f;
  x = f_clamp(x, f_splat(-limit), f_splat(limit));
  const vf32 square = f_mul(x, x);
  return f_mul(x, polynomial(square, above, COUNT_OF(above), true)) /
         polynomial(square, below, COUNT_OF(below), true);
}

/* The normal distribution's share between 0 and x, over x. It is the ratio of polynomials of these degrees
 * which leaves the least error in GELU, up to the limit. */
#define NORMAL_LIMIT 5.5f
INLINE vf32 normal_slope(vf32 x) {
  static const float above[] = {0x1.7e15f4p-26f, 0x1.b2c072p-18f, 0x1.794824p-13f,
                                0x1.36eef2p-8f,  0x1.1dc584p-5f,  0x1.98844ap-2f},
                     below[] = {0x1.3ffeap-20f, 0x1.44f26cp-14f, 0x1.fe45aep-10f,
                                0x1.df2e36p-6f, 0x1.04348p-2f,   1};
  const vf32 square = f_mul(x, x);
  return polynomial(square, above, COUNT_OF(above), true) / polynomial(square, below, COUNT_OF(below), true);
}

INLINE vf32 gelu_of(vf32 x) {
  const vf32 within = f_at_most(x, f_splat(NORMAL_LIMIT));
  return f_mul(
      x, zero_where(x < -NORMAL_LIMIT, f_madd_onto_constant(f_splat(0.5f), within, normal_slope(within))));
}

INLINE vf32 erf_of(vf32 z) {
  const vf32 x = f_mul(z, f_splat(1.41421356f));
  return f_select(f_absolute(x) > NORMAL_LIMIT, with_sign_of(x, f_splat(1)),
                  f_mul(f_add(x, x), normal_slope(x)));
}

INLINE vf32 tanh_gelu_of(vf32 x) {
  const vf32 slope = f_madd_onto_constant(f_splat(0.797884561f), f_mul(x, x), f_splat(0.0356774081f)),
             half = f_mul(x, f_splat(0.5f));
  return f_madd(half, half, tanh_of(f_mul(x, slope)));
}

/* e^x - 1 is 2^n (e^rest - 1) + (2^n - 1), which cancels nothing near 0. */
INLINE vf32 elu_of(vf32 x) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1};
  const vf32 within = f_clamp(x, f_splat(-20), f_splat(0));
  const doublings d = doublings_of(within, true, 127);
  const vf32 rest = precise_rest(within, d.n, true), scale = power_of_two(d.biased);
  const vf32 rise = f_mul(rest, polynomial(rest, terms, COUNT_OF(terms), true));
  return f_select(x < 0, f_madd(f_sub(scale, f_splat(1)), scale, rise), x);
}

/* With the smaller side as a fraction of the larger, no square can leave the range of floats. */
INLINE vf32 hypotenuse_of(vf32 a, vf32 b) {
  const vf32 larger = f_larger(f_absolute(a), f_absolute(b)),
             smaller = f_at_most(f_absolute(a), f_absolute(b));
  const vf32 ratio = f_select(smaller < larger, smaller / larger, f_splat(1));
  return f_mul(larger, f_square_root(f_madd(f_splat(1), ratio, ratio)));
}

/* The sine of x and so many half turns. Whole half turns come off in doubles, and each flips the sign. */
INLINE vf32 sine_of(vf32 x, double half_turns) {
  static const float terms[] = {-1 / 39916800.0f, 1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6};
  const double pi = 0x1.921fb54442d18p1;
  const wide_floats all = WIDEN(x) * (1 / pi) + half_turns, shifted = all + WHOLE_DOUBLE;
  const vf32 rest = f_clamp(NARROW((all - (shifted - WHOLE_DOUBLE)) * pi), f_splat(-1.571f), f_splat(1.571f));
  const vf32 square = f_mul(rest, rest),
             y = f_madd(rest, f_mul(rest, square), polynomial(square, terms, COUNT_OF(terms), true));
  return (vf32)((lane_mask)y ^ __builtin_convertvector((wide_bits)shifted << 31, lane_mask));
}
