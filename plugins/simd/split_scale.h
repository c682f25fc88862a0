/* The integer roundings in float arithmetic, with the same results and half the instructions.
 *
 * They compute floor(x * scale + offset), where the scale has 31 bits. Split it into a coarse part, which is
 * a multiple of 2^-23, and the fine rest. Then
 *
 *     floor(x * coarse + (x * fine + offset))
 *
 * is two fused multiply-adds that round down. The inner result is below 2, so rounding it down passes no
 * multiple of 2^-23. x * coarse is such a multiple, so the sum passes no integer, and its floor is exact.
 *
 * That needs x to fit a float. With a scale of 2^-16 or more, any x that does not fit saturates. */
#pragma once

#include "simd/integer.h"

/* It takes the place of a q_scale, whose first vector is 0 for the integer roundings. */
typedef struct {
  vf32 offset, negative_offset, coarse, fine;
} split_scale;

INLINE bool is_split(const void *packed) {
  return HAS_DIRECTED_ROUNDING && ((const split_scale *)packed)->offset[0] != 0;
}

/* For scales below 0.5. Rounding once has a negative offset that fits no float, but rectified outputs do not
 * need it. */
INLINE bool can_split(kern_scale scale, const kern_shape *shape) {
  return HAS_DIRECTED_ROUNDING && scale.shift <= 31 + 15 &&
         (shape->rounding == KERN_ROUNDING_TWICE ||
          (shape->rounding == KERN_ROUNDING_ONCE && q_output_form_of(shape) == Q_OUTPUT_RECTIFIED));
}

INLINE void split_scale_set(void *packed, size_t lane, kern_scale scale, const kern_shape *shape) {
  split_scale *s = packed;
  const int64_t coarse_step = INT64_C(1) << (scale.shift - 23),
                coarse = (scale.multiplier + coarse_step / 2) & -coarse_step;
  const float unit = 1 / (float)(INT64_C(1) << scale.shift);
  s->offset[lane] = (float)q_rounding_offset(scale.shift, shape->rounding, false) * unit;
  s->negative_offset[lane] = (float)q_rounding_offset(scale.shift, shape->rounding, true) * unit;
  s->coarse[lane] = (float)coarse * unit;
  s->fine[lane] = (float)(scale.multiplier - coarse) * unit;
}

/* If the outputs are rectified, a negative x is clamped away, and so need not be rounded exactly. */
INLINE vi32 split_rescale(vi32 x, const void *packed, bool is_rectified) {
#if HAS_DIRECTED_ROUNDING
  enum { DOWN = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC };
  const split_scale *s = packed;
  const vf32 wide = _mm512_cvtepi32_ps((vi64)x);
  vf32 offset = s->offset;
  if (!is_rectified)
    offset = _mm512_mask_blend_ps(_mm512_cmplt_epi32_mask((vi64)x, (vi64){0}), offset, s->negative_offset);
  const vf32 rest = _mm512_fmadd_round_ps(wide, s->fine, offset, DOWN);
  return (vi32)_mm512_cvt_roundps_epi32(_mm512_fmadd_round_ps(wide, s->coarse, rest, DOWN), DOWN);
#else
  (void)packed, (void)is_rectified;
  return x; /* no scale is split */
#endif
}
