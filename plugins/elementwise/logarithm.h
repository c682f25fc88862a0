/* The logarithm, and softplus and powers, which stand on it. With x = m 2^n and s = (m - 1) / (m + 1), ln x
 * is n ln 2 plus twice s + s^3 / 3 + s^5 / 5 and so on. */
#pragma once

#include "elementwise/curves.h"

#include <float.h>
#include <math.h>

/* m lies between the roots of a half and of two. */
typedef struct {
  vf32 m, n;
} scientific;

/* For a normal x above 0. The exponent's bits are converted where they lie, since AVX cannot shift. */
INLINE scientific scientific_of_normal(vf32 x) {
  const float_bits exponent = ((float_bits)x - (float_bits)f_splat(0.70710678f)) & 0xFF800000;
  return (scientific){(vf32)((float_bits)x - exponent),
                      f_mul(__builtin_convertvector((lane_mask)exponent, vf32), f_splat(0x1p-23f))};
}

/* Likewise, or for a denormal. */
INLINE scientific scientific_of(vf32 x) {
  const lane_mask is_tiny = x < FLT_MIN;
  const scientific parts = scientific_of_normal(f_select(is_tiny, f_mul(x, f_splat(0x1p24f)), x));
  return (scientific){parts.m, f_sub(parts.n, f_select(is_tiny, f_splat(24), f_splat(0)))};
}

/* `usual` where x is finite and above 0, and otherwise its logarithm. */
INLINE vf32 with_logarithms_of_edges(vf32 x, vf32 usual) {
  const vf32 edge = f_select(x == 0, f_splat(-INFINITY), (vf32)((lane_mask)x | (x < 0)));
  return f_select((x > 0) & (x < INFINITY), usual, edge);
}

/* The polynomial stands in for the series, and is within 1e-9. */
INLINE vf32 logarithm_of_parts(scientific parts) {
  static const float terms[] = {0x1.31e410p-2f, 0x1.995eb0p-2f, 0x1.55557ap-1f, 2};
  const vf32 s = f_sub(parts.m, f_splat(1)) / f_add(parts.m, f_splat(1));
  const vf32 near = f_mul(s, polynomial(f_mul(s, s), terms, COUNT_OF(terms), true));
  return f_madd(near, parts.n, f_splat(0x1.62e43p-1f));
}

INLINE vf32 logarithm_of(vf32 x) {
  if (__builtin_expect(any_lane(is_abnormal(x)), 0))
    return with_logarithms_of_edges(x, logarithm_of_parts(scientific_of(x)));
  return (vf32)((lane_mask)logarithm_of_parts(scientific_of_normal(x)) | (x < 0));
}

/* max(x, 0) + ln(1 + e), with e = e^-|x|. Here m is 1 + e, which is never formed, so a tiny e keeps its bits.
 */
INLINE vf32 softplus_of(vf32 x) {
  static const float terms[] = {
      0x1p-12f / 13, 0x1p-10f / 11, 0x1p-8f / 9, 0x1p-6f / 7, 0x1p-4f / 5, 0x1p-2f / 3, 1};
  const vf32 e = whole_exponential(with_sign_of(f_splat(-1), x)),
             twice_s = e / f_madd_onto_constant(f_splat(1), e, f_splat(0.5f));
  return f_madd(f_at_least(x, f_splat(0)), twice_s,
                polynomial(f_mul(twice_s, twice_s), terms, COUNT_OF(terms), true));
}

/* size^b, for a size that is not negative. In doubles, so that a result such as 3^2 is exact. */
INLINE vf32 power_of_size(vf32 size, vf32 b) {
  const double ln_2 = 0x1.62e42fefa39efp-1;
  const scientific parts = scientific_of(size);
  const wide_floats s = (WIDEN(parts.m) - 1) / (WIDEN(parts.m) + 1), square = s * s;
  wide_floats series = {0};
  UNROLLED (i, 7) series = series * square + 2 / ln_2 / (double)(13 - 2 * i);
  const wide_floats exponent = (s * series + WIDEN(with_logarithms_of_edges(size, parts.n))) * WIDEN(b),
                    shifted = exponent + (WHOLE_DOUBLE + 1023),
                    rest = (exponent - (shifted - (WHOLE_DOUBLE + 1023))) * ln_2;
  wide_floats growth = (wide_floats){0} + 1;
  UNROLLED (i, 9) growth = growth * (rest * (1 / (double)(9 - i))) + 1;
  const vf32 rough = NARROW(exponent), y = NARROW(growth * (wide_floats)((wide_bits)shifted << 52));
  return f_select(rough > 200, f_splat(INFINITY), zero_where(rough < -200, y));
}

INLINE vf32 power_of(vf32 a, vf32 b) {
  const vf32 size = f_absolute(a), half = f_mul(b, f_splat(0.5f));
  const lane_mask is_whole = nearest_whole(b) == b, is_odd = is_whole & (nearest_whole(half) != half);
  const vf32 y = f_select((b == 0) | (a == 1) | ((size == 1) & is_whole), f_splat(1), power_of_size(size, b));
  const lane_mask is_undefined = (a < 0) & (size < INFINITY) & ~is_whole;
  return (vf32)((lane_mask)with_sign_of((vf32)((lane_mask)a & is_odd), y) | is_undefined);
}
