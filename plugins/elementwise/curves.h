/* Functions of floats that take more than a few instructions. plugin.h gives their bounds. */
#pragma once

#include "elementwise/rounding.h"

#include <math.h>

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

INLINE vf32 power_of_two(lane_mask biased) { return (vf32)((float_bits)biased << 23); }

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

/* Exponentials that are to be divided come times 2^24, or over it. The factor cancels without rounding, and
 * keeps them within the normal floats wherever the quotient is as large as the smallest denormal. */
enum { HEADROOM = 24 };

/* In place, for x up to 0, by the steps in docs/arithmetic.md. Each step waits for the one before, so several
 * vectors go through them side by side. */
enum { SIDE_BY_SIDE = 4 };

INLINE void softmax_exponentials(vf32 *x, size_t count) {
  static const float terms[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  vf32 rest[SIDE_BY_SIDE], scale[SIDE_BY_SIDE];
  UNROLLED (i, count) {
    const vf32 within = f_at_least(x[i], f_splat(-104));
    const doublings d = doublings_of(within, false, 0);
    rest[i] = precise_rest(within, d.n, false);
    scale[i] = zero_where(x[i] < -104, power_of_two(d.biased + 127 + HEADROOM));
    x[i] = f_splat(terms[0]);
  }
  UNROLLED (term, COUNT_OF(terms) - 1)
    UNROLLED (i, count) {
      x[i] = add_product(f_splat(terms[term + 1]), x[i], rest[i], false);
      IN_ORDER(x[i]);
    }
  UNROLLED (i, count) x[i] = f_mul(x[i], scale[i]);
}

/* e^(sign * x) * 2^shift in two factors. The second is 0 or infinite at the ends of the range that callers
 * clamp x to. Taking off ln 2 in one fused step leaves a relative error of up to 2^-21. */
typedef struct {
  vf32 fraction, power;
} split_exponential;

INLINE split_exponential quick_exponential(vf32 x, float sign, int shift) {
  const vf32 whole = f_splat(0x1.8p23f + 127 + (float)shift),
             shifted = f_madd_onto_constant(whole, x, f_splat(sign * 0x1.715476p0f));
  const vf32 n = f_sub(shifted, whole);
  const vf32 rest = HAS_FMA ? f_madd(x, n, f_splat(sign * -0x1.62e43p-1f))
                            : precise_rest(x, f_mul(n, f_splat(sign)), false);
  return (split_exponential){near_exponential(rest, sign), power_of_two((lane_mask)shifted)};
}

/* 1 + e^-x, for whatever is multiplied by the logistic to divide by. It overflows below -88. */
INLINE vf32 inverse_logistic_of(vf32 x) {
  const split_exponential e = quick_exponential(f_clamp(x, f_splat(-88.6f), f_splat(20)), -1, 0);
  return f_madd_onto_constant(f_splat(1), e.fraction, e.power);
}

INLINE vf32 swish_of(vf32 x) { return x / inverse_logistic_of(x); }

INLINE vf32 logistic_of(vf32 x) {
  const vf32 one = f_splat(1.0f / (1 << HEADROOM));
  const split_exponential e = quick_exponential(f_clamp(x, f_splat(-105.2f), f_splat(20)), -1, -HEADROOM);
  return one / f_madd_onto_constant(one, e.fraction, e.power);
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

/* 2^(a * b), for a product from -127.5 up to 0. Below -126.5 it is 0. The polynomial is within 1e-7. */
INLINE vf32 binary_exponential(vf32 a, vf32 b) {
  static const float terms[] = {0x1.5c3af2p-10f, 0x1.3cf07ap-7f, 0x1.c6b6d2p-5f,
                                0x1.ebf9aap-3f,  0x1.62e428p-1f, 1};
  const vf32 whole = f_splat(0x1.8p23f + 127), shifted = f_madd_onto_constant(whole, a, b);
  return f_mul(polynomial(f_madd(f_sub(whole, shifted), a, b), terms, COUNT_OF(terms), true),
               power_of_two((lane_mask)shifted));
}

/* GELU is max(x, 0) - |x| * tail, with `tail` the normal distribution's share beyond |x|. That is e^(-x^2 /
 * 2) times a ratio of polynomials, so nothing cancels where the result is tiny. The ratio leaves GELU within
 * 3e-9, and the far tail within 7e-6 relatively. */
INLINE vf32 gelu_of(vf32 x) {
  static const float above[] = {-0x1.b0bc1cp-7f, 0x1.a4be4ap-4f, -0x1.53bee4p-2f, 0.5f},
                     below[] = {0x1.0f51e0p-5f, -0x1.071d00p-2f, 0x1.be38ecp-1f, -0x1.76217cp+0f, 1};
  const vf32 left = f_at_least(with_sign_of(f_splat(-1), x), f_splat(-13.27f));
  const vf32 ratio =
      polynomial(left, above, COUNT_OF(above), true) / polynomial(left, below, COUNT_OF(below), true);
  return f_madd(f_at_least(x, f_splat(0)), f_mul(f_at_most(left, x), ratio),
                binary_exponential(left, f_mul(left, f_splat(-0x1.715476p-1f))));
}

/* Near 0 it is a polynomial. Elsewhere it is 1 less a tail, as for GELU, and so never passes 1. */
INLINE vf32 erf_of(vf32 x) {
  static const float near[] = {0x1.0f7396p-8f, -0x1.af8b30p-6f, 0x1.cdbcbcp-4f, -0x1.81251ap-2f,
                               0x1.20dd74p+0f},
                     far[] = {0x1.b858e8p-13f, -0x1.e5e328p-9f, 0x1.e3d65cp-6f,  -0x1.29543ep-3f,
                              -0x1.d91bf8p-1f, -0x1.9fdc22p+0f, -0x1.972a40p-11f};
  const vf32 size = f_at_most(f_absolute(x), f_splat(4));
  const vf32 tail = binary_exponential(polynomial(size, far, COUNT_OF(far), true), f_splat(1));
  return with_sign_of(x, f_select(size < 0.75f,
                                  f_mul(size, polynomial(f_mul(size, size), near, COUNT_OF(near), true)),
                                  f_sub(f_splat(1), tail)));
}

/* (1 + tanh(u)) / 2 is the logistic of 2u, in which nothing cancels. */
INLINE vf32 tanh_gelu_of(vf32 x) {
  const vf32 slope = f_madd_onto_constant(f_splat(1.59576912f), f_mul(x, x), f_splat(0.0713548163f));
  return x / inverse_logistic_of(f_mul(x, slope));
}

/* e^x - 1 is 2^n (e^rest - 1) + (2^n - 1), which cancels nothing near 0. It is never less than x. */
INLINE vf32 elu_of(vf32 x) {
  static const float terms[] = {0x1.125ce0p-7f, 0x1.570a98p-5f, 0x1.555458p-3f, 0x1.fffe60p-2f, 1};
  const vf32 within = f_clamp(x, f_splat(-20), f_splat(0));
  const doublings d = doublings_of(within, true, 127);
  const vf32 rest = HAS_FMA ? f_madd(within, d.n, f_splat(-0x1.62e43p-1f)) : precise_rest(within, d.n, true),
             scale = power_of_two(d.biased);
  const vf32 rise = f_mul(rest, polynomial(rest, terms, COUNT_OF(terms), true));
  return f_at_least(x, f_madd(f_sub(scale, f_splat(1)), scale, rise));
}

/* With the smaller side as a fraction of the larger, no square can leave the range of floats. */
INLINE vf32 hypotenuse_of(vf32 a, vf32 b) {
  const vf32 larger = f_larger(f_absolute(a), f_absolute(b)),
             smaller = f_at_most(f_absolute(a), f_absolute(b));
  const vf32 ratio = f_select(smaller < larger, smaller / larger, f_splat(1));
  return f_mul(larger, f_square_root(f_madd(f_splat(1), ratio, ratio)));
}

/* Zeros, denormals, infinities and NaN. */
INLINE lane_mask is_abnormal(vf32 x) { return (lane_mask)((((float_bits)x + 0x00800000) & 0x7F000000) == 0); }

/* x86 has an estimate, which one step of the third order makes as good as a quotient. */
INLINE vf32 inverse_square_root_of(vf32 x) {
#if defined(SIMD_X86) && HAS_FMA && !defined(SIMD_EMULATED)
#  if SIMD_BYTES == 64
  const vf32 estimate = _mm512_rsqrt14_ps(x);
#  else
  const vf32 estimate = _mm256_rsqrt_ps(x);
#  endif
  const vf32 error = f_madd_onto_constant(f_splat(-1), f_mul(x, estimate), estimate),
             y = f_madd(estimate, f_mul(estimate, error),
                        f_madd_onto_constant(f_splat(-0.5f), error, f_splat(0.375f)));
  const lane_mask has_failed = is_abnormal(x);
  return __builtin_expect(any_lane(has_failed), 0) ? f_select(has_failed, f_splat(1) / f_square_root(x), y)
                                                   : y;
#else
  return f_splat(1) / f_square_root(x);
#endif
}
