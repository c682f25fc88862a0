/* Integers on the compiler's vector extensions alone, for either byte order. */
#pragma once

INLINE vi16 window_product(vi16 x, vi16 w, uint32_t shift, bool is_constant) {
  (void)is_constant;
  const vi32 min = (vi32){0} + INT16_MIN, max = (vi32){0} + INT16_MAX;
  const vi32 low = i_clamp((i_low((vi32)x) * i_low((vi32)w)) >> (int32_t)shift, min, max);
  const vi32 high = i_clamp((i_high((vi32)x) * i_high((vi32)w)) >> (int32_t)shift, min, max);
  return i_joined(low, high);
}

INLINE vi16 times_fraction(vi16 x, vi16 w) {
  return i_joined((i_low((vi32)x) * i_low((vi32)w) + (1 << 14)) >> 15,
                  (i_high((vi32)x) * i_high((vi32)w) + (1 << 14)) >> 15);
}

INLINE vi16 q_widen(q_bundle bytes, bool is_signed) {
  typedef int8_t signed_bundle __attribute__((vector_size(sizeof bytes)));
  return is_signed ? __builtin_convertvector((signed_bundle)bytes, vi16)
                   : __builtin_convertvector(bytes, vi16);
}

INLINE vi32 q_pair(vi16 a, vi16 b, size_t plane) {
  const size_t i = 4 * plane;
  return (vi32)(vi16){a[i], b[i], a[i + 1], b[i + 1], a[i + 2], b[i + 2], a[i + 3], b[i + 3]};
}

INLINE vi32 q_madd_pair(vi32 sum, vi32 x, vi32 w) {
  return (vi32)((vu32)sum + (vu32)(i_low(x) * i_low(w) + i_high(x) * i_high(w)));
}

typedef struct {
  vf32 scale;
  vi32 multiplier, shift;
  int64_t offset[2][LANES]; /* for x that is not negative, and that is */
} q_scale;

INLINE size_t q_scale_size(const kern_shape *shape) {
  return shape->rounding == KERN_ROUNDING_FLOAT ? sizeof(vf32) : sizeof(q_scale);
}

INLINE void q_scale_set(void *packed, size_t lane, kern_scale scale, const kern_shape *shape) {
  q_scale *s = packed;
  s->scale[lane] = scale.scale;
  if (shape->rounding == KERN_ROUNDING_FLOAT) return;
  s->multiplier[lane] = scale.multiplier;
  s->shift[lane] = (int32_t)scale.shift;
  UNROLLED (negative, 2)
    s->offset[negative][lane] = q_rounding_offset(scale.shift, shape->rounding, negative);
}

INLINE vi32 q_rescale(vi32 x, const q_scale *s, kern_rounding rounding, bool large) {
  if (rounding == KERN_ROUNDING_FLOAT) {
    const vf32 limit = f_splat(512), whole = f_splat(0x1.8p23f); /* floats of this size are whole numbers */
    return (vi32)(f_clamp(__builtin_convertvector(x, vf32) * s->scale, -limit, limit) + whole) - (vi32)whole;
  }
  if (large) { /* with a scale of 0.5 or more, any x past 2048 saturates; so y fits 32 bits */
    const vi32 limit = INT32_MAX ^ ((INT32_MAX ^ 2048) & (s->shift < 32));
    x = i_clamp(x, ~limit, limit);
  }
  /* Few vector units multiply 64 bits; left as lanes, the compiler picks what is best. */
  vi32 y = {0};
  UNROLLED (i, LANES)
    y[i] = (int32_t)(((int64_t)x[i] * s->multiplier[i] + s->offset[x[i] < 0][i]) >> s->shift[i]);
  return y;
}

INLINE vu8 q_narrow(vi32 a, vi32 b, vi32 c, vi32 d, const q_bounds *bounds) {
  typedef int32_t four_vectors __attribute__((vector_size(4 * SIMD_BYTES)));
  const vi32 offset = (vi32){0} + bounds->offset[0], range = (vi32){0} + bounds->range[0], zero = {0};
  const union {
    vi32 parts[4];
    four_vectors whole;
  } y = {{i_clamp(a + offset, zero, range), i_clamp(b + offset, zero, range),
          i_clamp(c + offset, zero, range), i_clamp(d + offset, zero, range)}};
  return __builtin_convertvector(y.whole, vu8) + bounds->min;
}

INLINE vu8 q_in_order(vu8 bytes) { return bytes; }

INLINE void q_store_bundles(uint8_t *first, uint8_t *second, vu8 bytes) {
  memcpy(first, &bytes, Q_BUNDLE);
  memcpy(second, (const uint8_t *)&bytes + Q_BUNDLE, Q_BUNDLE);
}
