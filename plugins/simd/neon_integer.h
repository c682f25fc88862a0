/* Integers on NEON, 32-bit and 64-bit. */
#pragma once

INLINE vi16 window_product(vi16 x, vi16 w, uint32_t shift, bool is_constant) {
  if (is_constant && shift == 15) return vqdmulhq_s16(x, w);
  const int32x4_t low = vmull_s16(vget_low_s16(x), vget_low_s16(w)),
                  high = vmull_s16(vget_high_s16(x), vget_high_s16(w));
  if (is_constant && shift == 12) return vcombine_s16(vqshrn_n_s32(low, 12), vqshrn_n_s32(high, 12));
  const int32x4_t right = vdupq_n_s32(-(int32_t)shift);
  return vcombine_s16(vqmovn_s32(vshlq_s32(low, right)), vqmovn_s32(vshlq_s32(high, right)));
}

INLINE vi16 times_fraction(vi16 x, vi16 w) { return vqrdmulhq_s16(x, w); }

INLINE vi16 q_widen(q_bundle bytes, bool is_signed) {
  return is_signed ? (vi16)vmovl_s8((int8x8_t)bytes) : (vi16)vmovl_u8(bytes);
}

/* A pair is four channels of one tap, then the same four of the other. */
INLINE vi32 q_pair(vi16 a, vi16 b, size_t plane) {
  return (vi32)(plane ? vcombine_s16(vget_high_s16(a), vget_high_s16(b))
                      : vcombine_s16(vget_low_s16(a), vget_low_s16(b)));
}

INLINE vi32 q_madd_pair(vi32 sum, vi32 x, vi32 w) {
  sum = vmlal_s16(sum, vget_low_s16((int16x8_t)x), vget_low_s16((int16x8_t)w));
#ifdef __aarch64__
  return vmlal_high_s16(sum, (int16x8_t)x, (int16x8_t)w);
#else
  return vmlal_s16(sum, vget_high_s16((int16x8_t)x), vget_high_s16((int16x8_t)w));
#endif
}

#if HAS_DOT_PRODUCT
#  define Q_QUAD_INPUT_SIGNED true

INLINE vi32 q_madd_quad(vi32 sum, vi32 x, vi32 w) { return vdotq_s32(sum, (int8x16_t)x, (int8x16_t)w); }

INLINE uint16x8_t q_zip(q_bundle a, q_bundle b) {
#  ifdef __aarch64__
  return (uint16x8_t)vzip1q_u8(vcombine_u8(a, vdup_n_u8(0)), vcombine_u8(b, vdup_n_u8(0)));
#  else
  const uint8x8x2_t zipped = vzip_u8(a, b);
  return (uint16x8_t)vcombine_u8(zipped.val[0], zipped.val[1]);
#  endif
}

INLINE void q_quads(q_bundle a, q_bundle b, q_bundle c, q_bundle d, vi32 planes[2]) {
  const uint16x8x2_t zipped = vzipq_u16(q_zip(a, b), q_zip(c, d));
  UNROLLED (plane, 2) planes[plane] = (vi32)zipped.val[plane];
}
#endif

/* NEON's shifts go right by negative counts. */
typedef struct {
  vf32 scale;
  vi32 multiplier, right, left;
} q_scale;

INLINE size_t q_scale_size(const kern_shape *shape) {
  return shape->rounding == KERN_ROUNDING_FLOAT ? sizeof(vf32) : sizeof(q_scale);
}

INLINE void q_scale_set(void *packed, size_t lane, kern_scale scale, const kern_shape *shape) {
  q_scale *s = packed;
  s->scale[lane] = scale.scale;
  if (shape->rounding == KERN_ROUNDING_FLOAT) return;
  const int32_t exponent = (shape->rounding == KERN_ROUNDING_TWICE ? 31 : 0) - (int32_t)scale.shift;
  s->multiplier[lane] = scale.multiplier;
  s->left[lane] = exponent > 0 ? exponent : 0;
  s->right[lane] = exponent > 0 ? 0 : exponent;
}

INLINE int32x2_t q_round_once(int32x2_t x, int32x2_t multiplier, int32x2_t right) {
  const int64x2_t product = vmull_s32(x, multiplier);
  return vqmovn_s64(vrshlq_s64(vsraq_n_s64(product, product, 63), vmovl_s32(right)));
}

/* Rounding shifts send ties up; taking 1 from a negative first sends them away from zero. */
INLINE vi32 q_rescale(vi32 x, const q_scale *s, kern_rounding rounding, bool large) {
  if (rounding == KERN_ROUNDING_FLOAT) {
    float32x4_t scaled = vmulq_f32(vcvtq_f32_s32(x), s->scale);
#ifdef __aarch64__
    /* Converting what does not fit 32 bits would be an invalid operation. */
    if (large) scaled = f_clamp(scaled, f_splat(-2048), f_splat(2048));
    return vcvtnq_s32_f32(scaled);
#else
    /* ARMv7 cannot convert to nearest, but floats of this size are whole numbers. */
    const float32x4_t whole = vdupq_n_f32(0x1.8p23f);
    return vqsubq_s32((int32x4_t)vaddq_f32(scaled, whole), (int32x4_t)whole);
#endif
  }
  if (rounding == KERN_ROUNDING_ONCE)
    return vcombine_s32(
        q_round_once(vget_low_s32(x), vget_low_s32(s->multiplier), vget_low_s32(s->right)),
        q_round_once(vget_high_s32(x), vget_high_s32(s->multiplier), vget_high_s32(s->right)));
  const int32x4_t product = vqrdmulhq_s32(large ? vqshlq_s32(x, s->left) : (int32x4_t)x, s->multiplier);
  return vrshlq_s32(vsraq_n_s32(product, large ? vandq_s32(product, s->right) : product, 31), s->right);
}

INLINE uint8x8_t q_narrow_bundle(vi32 a, vi32 b, const q_bounds *bounds) {
  return vqmovun_s16(vqaddq_s16(vcombine_s16(vqmovn_s32(a), vqmovn_s32(b)), bounds->offset));
}

INLINE vu8 q_narrow(vi32 a, vi32 b, vi32 c, vi32 d, const q_bounds *bounds) {
  return vaddq_u8(
      vminq_u8(vcombine_u8(q_narrow_bundle(a, b, bounds), q_narrow_bundle(c, d, bounds)), bounds->range),
      bounds->min);
}

INLINE vu8 q_in_order(vu8 bytes) { return bytes; }

INLINE void q_store_bundles(uint8_t *first, uint8_t *second, vu8 bytes) {
  vst1_u8(first, vget_low_u8(bytes));
  vst1_u8(second, vget_high_u8(bytes));
}
