/* Sines, cosines and the inverse trigonometric functions. plugin.h gives their bounds. Each polynomial is the
 * one of its degree whose worst error is least. */
#pragma once

#include "elementwise/curves.h"

/* An angle, less the nearest number of half turns. Each of those flips the sign of its sine. */
typedef struct {
  vf32 rest;
  lane_mask sign;
} reduced_angle;

/* Pi comes in parts. Unless their products are fused, all but the last have few enough bits for those to be
 * exact. */
INLINE reduced_angle reduce_small_angle(vf32 x, bool is_cosine) {
#if HAS_FMA
  static const float parts_of_pi[] = {0x1.921fb6p1f, -0x1.777a5cp-24f, -0x1.ee59dap-49f};
#else
  static const float parts_of_pi[] = {0x1.92p1f, 0x1.fb4p-11f, 0x1.444p-23f, 0x1.68c234p-38f};
#endif
  const vf32 whole = f_splat(0x1.8p23f), inverse_pi = f_splat(0x1.45f306p-2f),
             shifted = is_cosine ? f_add(whole, f_madd_onto_constant(f_splat(0.5f), x, inverse_pi))
                                 : f_madd_onto_constant(whole, x, inverse_pi),
             taken = is_cosine ? f_sub(f_sub(shifted, whole), f_splat(0.5f)) : f_sub(shifted, whole);
  UNROLLED (i, COUNT_OF(parts_of_pi)) x = f_madd_onto_constant(x, taken, f_splat(-parts_of_pi[i]));
  return (reduced_angle){x, (lane_mask)((float_bits)shifted << 31)};
}

INLINE reduced_angle reduce_large_angle(vf32 x, bool is_cosine) {
  const double pi = 0x1.921fb54442d18p1;
  const wide_floats all = WIDEN(x) * (1 / pi) + (is_cosine ? 0.5 : 0), shifted = all + WHOLE_DOUBLE;
  return (reduced_angle){NARROW((all - (shifted - WHOLE_DOUBLE)) * pi),
                         __builtin_convertvector((wide_bits)shifted << 31, lane_mask)};
}

INLINE vf32 sine_of_reduced(reduced_angle angle) {
  static const float terms[] = {0x1.5e1c72p-19f, -0x1.9f7734p-13f, 0x1.110efep-7f, -0x1.55554cp-3f};
  const vf32 x = angle.rest, square = f_mul(x, x),
             y = f_madd_onto_constant(x, f_mul(x, square), polynomial(square, terms, COUNT_OF(terms), true));
  return (vf32)((lane_mask)f_clamp(y, f_splat(-1), f_splat(1)) ^ angle.sign);
}

/* A huge angle needs more of pi than a double holds, so it is left to the C library. */
__attribute__((unused)) NOINLINE vf32 with_large_angles(vf32 y, lane_mask is_large, vf32 x, bool is_cosine) {
  y = f_select(is_large, sine_of_reduced(reduce_large_angle(x, is_cosine)), y);
  const lane_mask is_huge = f_absolute(x) > 0x1p24f;
  for (size_t i = 0; any_lane(is_huge) && i < LANES; i++)
    if (is_huge[i]) y[i] = is_cosine ? cosf(x[i]) : sinf(x[i]);
  return y;
}

INLINE vf32 sine_or_cosine_of(vf32 x, bool is_cosine) {
  const vf32 y = sine_of_reduced(reduce_small_angle(x, is_cosine));
  const lane_mask is_large = f_absolute(x) > 0x1p13f;
  return __builtin_expect(any_lane(is_large), 0) ? with_large_angles(y, is_large, x, is_cosine) : y;
}

/* So many quarter turns, and the angle. The part of pi that a float lacks is added first. */
INLINE vf32 after_quarter_turns(vf32 turns, vf32 angle) {
  return f_madd(f_madd(angle, turns, f_splat(-0x1.777a5cp-25f)), turns, f_splat(0x1.921fb6p0f));
}

#define LARGEST_SMALL_SINE 0.625f

/* Of a sine up to that, which comes with its square. */
INLINE vf32 small_arc_sine(vf32 x, vf32 square) {
  static const float terms[] = {0x1.03b70ap-4f, -0x1.1ccb9ap-7f, 0x1.441184p-5f,
                                0x1.62f6f4p-5f, 0x1.338bd6p-4f,  0x1.555464p-3f};
  return f_madd(x, f_mul(x, square), polynomial(square, terms, COUNT_OF(terms), true));
}

/* The arc sine of |x| if that is small. Otherwise it is minus the arc cosine, by the sine of half that angle.
 */
INLINE vf32 angle_to_nearer_axis(vf32 x, lane_mask is_far) {
  const vf32 size = f_absolute(x),
             square =
                 f_select(is_far, f_madd_onto_constant(f_splat(0.5f), size, f_splat(-0.5f)), f_mul(x, x));
  return small_arc_sine(f_select(is_far, f_mul(f_square_root(square), f_splat(-2)), size), square);
}

INLINE vf32 arc_sine_of(vf32 x) {
  const lane_mask is_far = f_absolute(x) > LARGEST_SMALL_SINE;
  return with_sign_of(x, after_quarter_turns(one_where(is_far), angle_to_nearer_axis(x, is_far)));
}

INLINE vf32 arc_cosine_of(vf32 x) {
  const lane_mask is_far = f_absolute(x) > LARGEST_SMALL_SINE, sign = (lane_mask)x & INT32_MIN;
  const vf32 turns = f_sub(f_splat(1), with_sign_of(x, one_where(is_far)));
  return after_quarter_turns(turns, f_negate((vf32)((lane_mask)angle_to_nearer_axis(x, is_far) ^ sign)));
}

INLINE vf32 arc_tangent_of(vf32 x) {
  static const float terms[] = {0x1.7ed204p-9f, -0x1.0c2bfep-6f, 0x1.61fdc8p-5f, -0x1.3556b0p-4f,
                                0x1.b4e128p-4f, -0x1.230adcp-3f, 0x1.9978f4p-3f, -0x1.5554dcp-2f};
  const vf32 size = f_absolute(x);
  const lane_mask is_steep = size > 1;
  const vf32 slope = f_select(is_steep, f_splat(-1) / size, size), square = f_mul(slope, slope),
             angle = f_madd(slope, f_mul(slope, square), polynomial(square, terms, COUNT_OF(terms), true));
  return with_sign_of(x, after_quarter_turns(one_where(is_steep), angle));
}
