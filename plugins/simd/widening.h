/* Between a vector of bytes and four of 32-bit lanes, for operators that treat every element alike. */
#pragma once

#include "simd/integer.h"

typedef struct {
  vu8 flip;
  vi32 zero;
} q_decoder;

INLINE q_decoder q_decoder_of(kern_type type, int32_t zero_point) {
  const uint8_t flip = type == KERN_TYPE_S8 ? 0x80 : 0;
  return (q_decoder){(vu8){0} + flip, (vi32){0} + (zero_point + flip)};
}

/* Each byte less the zero point, in the order that q_narrow puts back. */
INLINE void q_decode(const q_decoder *decode, vu8 bytes, vi32 values[4]) {
  bytes ^= decode->flip;
  UNROLLED (i, 4) {
#if defined(SIMD_X86)
    const vi64 words =
        i / 2 ? MM(unpackhi_epi8)((vi64)bytes, (vi64){0}) : MM(unpacklo_epi8)((vi64)bytes, (vi64){0});
    values[i] = q_pair((vi16)words, (vi16){0}, i % 2);
#elif defined(SIMD_NEON)
    const uint16x8_t words = vmovl_u8(i / 2 ? vget_high_u8(bytes) : vget_low_u8(bytes));
    values[i] = (vi32)vmovl_u16(i % 2 ? vget_high_u16(words) : vget_low_u16(words));
#else
    values[i] = (vi32){bytes[4 * i], bytes[4 * i + 1], bytes[4 * i + 2], bytes[4 * i + 3]};
#endif
    values[i] -= decode->zero;
  }
}

/* Makes q_decode give the bytes in their own order. It is the inverse of q_in_order. */
INLINE vu8 q_for_decoding(vu8 bytes) {
#if defined(SIMD_X86) && SIMD_BYTES == 32
  return (vu8)_mm256_permutevar8x32_epi32((vi64)bytes, (vi64)(vi32){0, 2, 4, 6, 1, 3, 5, 7});
#else
  return q_in_order(bytes);
#endif
}

INLINE vf32 q_to_floats(vi32 x) { return __builtin_convertvector(x, vf32); }

/* To nearest, with ties to even, for less than 2^30. Past 2^22 it may be inexact, but stays large. */
INLINE vi32 q_round(vf32 x) {
#if defined(SIMD_X86)
  return (vi32)MM(cvtps_epi32)(x);
#elif defined(SIMD_NEON) && defined(__aarch64__)
  return vcvtnq_s32_f32(x);
#else
  const vf32 whole = f_splat(0x1.8p23f); /* floats of this size are whole numbers */
  return (vi32)f_add(f_clamp(x, f_splat(-0x1p22f), f_splat(0x1p22f)), whole) - (vi32)whole;
#endif
}

/* To nearest, with ties away from zero, for less than 2^22. */
INLINE vi32 q_round_away(vf32 x) {
  const vi32 toward_zero = __builtin_convertvector(x, vi32);
  const vf32 fraction = f_sub(x, q_to_floats(toward_zero));
  return toward_zero - (fraction >= 0.5f) + (fraction <= -0.5f);
}
