/* Requantization's multiply and round on x86. The integer schemes take the high half of a 64-bit product
 * plus an offset that depends on its sign, and shift that right. Large scales first shift x left. */
#pragma once

/* With a scale of 0.5 or more, any x past this saturates. */
#define Q_SATURATING_INPUT 2048

typedef struct {
  vf32 scale;                                        /* for integer schemes before AVX2, 2^-right */
  vi64 multiplier[2], offset[2], negative_offset[2]; /* of the even lanes, and of the odd */
  vi32 right;                                        /* before AVX2, a mask of the bits that remain */
  vi32 left;
} q_scale;

INLINE size_t q_scale_size(const kern_shape *shape) {
  if (shape->rounding == KERN_ROUNDING_FLOAT) return sizeof(vf32);
  return shape->large_scales ? sizeof(q_scale) : offsetof(q_scale, left);
}

INLINE void q_scale_set(void *packed, size_t lane, kern_scale scale, const kern_shape *shape) {
  q_scale *s = packed;
  if (shape->rounding == KERN_ROUNDING_FLOAT) {
    s->scale[lane] = scale.scale;
    return;
  }
  const uint32_t left = scale.shift < 32 ? 32 - scale.shift : 0, right = scale.shift + left - 32;
  s->multiplier[lane % 2][lane / 2] = scale.multiplier;
  s->offset[lane % 2][lane / 2] = q_rounding_offset(scale.shift, shape->rounding, false) << left;
  s->negative_offset[lane % 2][lane / 2] = q_rounding_offset(scale.shift, shape->rounding, true) << left;
  s->right[lane] = (int32_t)right;
  if (shape->large_scales) s->left[lane] = (int32_t)left;
#if !HAS_LANE_SHIFTS
  s->scale[lane] = 1.0f / (float)(1 << right);
  s->right[lane] = -(1 << right);
#endif
#if !HAS_SIGNED_MULTIPLY
  /* An unsigned multiply reads a negative x as x + 2^32; the offset takes that back. */
  s->negative_offset[lane % 2][lane / 2] -= (int64_t)scale.multiplier << 32;
#endif
}

/* The 64-bit products of the even lanes of x, plus their rounding offsets. */
INLINE vi64 q_offset_product(vi32 x, const q_scale *s, size_t half) {
#if SIMD_BYTES == 64
  const vi64 product = _mm512_mul_epi32((vi64)x, s->multiplier[half]);
  enum { FIRST_SELECTS = 0xCA };
  return product + (vi64)_mm512_ternarylogic_epi64(product >> 63, s->negative_offset[half], s->offset[half],
                                                   FIRST_SELECTS);
#elif HAS_SIGNED_MULTIPLY
  const vi64 product = MM(mul_epi32)((vi64)x, s->multiplier[half]);
  return product + (vi64)MM(blendv_pd)((vf64)s->offset[half], (vf64)s->negative_offset[half], (vf64)product);
#else
  const vi64 negative = _mm_shuffle_epi32((vi64)(x >> 31), 0xA0);
  const vi64 offset = s->offset[half] ^ (negative & (s->offset[half] ^ s->negative_offset[half]));
  return (vi64)((vu64)_mm_mul_epu32((vi64)x, s->multiplier[half]) + (vu64)offset);
#endif
}

INLINE vi32 q_odd_lanes(vi64 pairs) { return (vi32)MM(shuffle_epi32)(pairs, 0xF5); }

INLINE vi32 q_high_halves(vi64 even, vi64 odd) {
#if SIMD_BYTES == 64
  const vi32 order = {1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31};
  return (vi32)_mm512_permutex2var_epi32(even, (vi64)order, odd);
#elif HAS_LANE_SHIFTS
  return (vi32)_mm256_blend_epi32((vi64)q_odd_lanes(even), odd, 0xAA);
#else
  return (vi32)_mm_shuffle_epi32((vi64)_mm_shuffle_ps((vf32)even, (vf32)odd, 0xDD), 0xD8);
#endif
}

INLINE vi32 q_high_product(vi32 x, const q_scale *s) {
  return q_high_halves(q_offset_product(x, s, 0), q_offset_product(q_odd_lanes((vi64)x), s, 1));
}

INLINE vi32 q_shift_right(vi32 high, const q_scale *s) {
#if HAS_LANE_SHIFTS
  return high >> s->right;
#else
  /* SSE has no shift per lane. With the low bits cleared, floats are exact for results below 2^24. */
  return (vi32)_mm_cvtps_epi32(_mm_cvtepi32_ps((vi64)(high & s->right)) * s->scale);
#endif
}

INLINE vi32 q_shift_left(vi32 x, const q_scale *s) {
#if HAS_LANE_SHIFTS
  const vi32 limit = (vi32){0} + Q_SATURATING_INPUT;
  const vu32 shifted = (vu32)MM(min_epi32)(MM(max_epi32)((vi64)x, (vi64)-limit), (vi64)limit)
                       << (vu32)s->left;
#else
  const vf32 limit = f_splat(Q_SATURATING_INPUT), factor = (vf32)((s->left + 127) << 23);
  const vu32 shifted = (vu32)_mm_cvtps_epi32(f_clamp(_mm_cvtepi32_ps((vi64)x), -limit, limit) * factor);
#endif
  const vi32 unshifted = s->left == 0;
  return (x & unshifted) | ((vi32)shifted & ~unshifted);
}

INLINE vi32 q_rescale(vi32 x, const q_scale *s, kern_rounding rounding, bool large) {
  if (rounding == KERN_ROUNDING_FLOAT) {
    vf32 scaled = MM(cvtepi32_ps)((vi64)x) * s->scale;
    /* Converting what does not fit 32 bits would be an invalid operation. */
    if (large) scaled = f_clamp(scaled, f_splat(-Q_SATURATING_INPUT), f_splat(Q_SATURATING_INPUT));
    return (vi32)MM(cvtps_epi32)(scaled);
  }
  if (large) x = q_shift_left(x, s);
#if HAS_BYTE_SHUFFLE && !HAS_SIGNED_MULTIPLY
  if (rounding == KERN_ROUNDING_ONCE) { /* symmetric about zero, so the magnitude will do */
    const vi64 magnitude = _mm_abs_epi32((vi64)x);
    const vi64 even = _mm_mul_epu32(magnitude, s->multiplier[0]) + s->offset[0];
    const vi64 odd = _mm_mul_epu32((vi64)q_odd_lanes(magnitude), s->multiplier[1]) + s->offset[1];
    return (vi32)_mm_sign_epi32((vi64)q_shift_right(q_high_halves(even, odd), s), (vi64)x);
  }
#endif
  return q_shift_right(q_high_product(x, s), s);
}

INLINE vi32 q_rescale_term(vi32 x, const q_scale *s, kern_rounding rounding) {
  (void)rounding; /* it is in the offsets */
#if HAS_LANE_SHIFTS
  return q_high_product(x, s) >> s->right;
#else
  return q_high_product(x, s) >> __builtin_ctz((uint32_t)s->right[0]);
#endif
}

#if HAS_SIGNED_MULTIPLY
/* A shorter q_rescale for an integer rounding, small scales and rectified outputs. A negative x is clamped
 * away there, so it need not be rounded exactly. */
INLINE vi32 q_rescale_rectified(vi32 x, const q_scale *s) {
  const vi64 even = (vi64)MM(mul_epi32)((vi64)x, s->multiplier[0]) + s->offset[0];
  const vi64 odd = (vi64)MM(mul_epi32)((vi64)q_odd_lanes((vi64)x), s->multiplier[1]) + s->offset[1];
  return q_shift_right(q_high_halves(even, odd), s);
}
#endif
