/* Integers on SSE2 to SSE4.1, AVX2 and AVX-512. */
#pragma once

typedef long long vi64 __attribute__((vector_size(SIMD_BYTES))); /* the intrinsics' own integer type */
typedef unsigned long long vu64 __attribute__((vector_size(SIMD_BYTES)));
typedef double vf64 __attribute__((vector_size(SIMD_BYTES)));

INLINE vi16 window_product(vi16 x, vi16 w, uint32_t shift, bool is_constant) {
  const vi64 low = MM(mullo_epi16)((vi64)x, (vi64)w), high = MM(mulhi_epi16)((vi64)x, (vi64)w);
  /* Doubling saturates only for -32768 squared, whose low half is zero. */
  if (is_constant && shift == 15) return (vi16)MM(adds_epi16)(high, high) | (vi16)((vu16)low >> 15);
#if HAS_BYTE_SHUFFLE
  if (is_constant && shift == 12) {
    /* Multiplying even and odd samples apart trades two unpacks for one shuffle. */
    const vi32 even = (vi32)MM(madd_epi16)((vi64)x, (vi64)((vu32)w & 0xFFFF));
    const vi32 odd = (vi32)MM(madd_epi16)((vi64)x, (vi64)((vu32)w & 0xFFFF0000));
    vi64 interleave;
    UNROLLED (i, LANES / 2) interleave[i] = i % 2 ? 0x0F0E07060D0C0504 : 0x0B0A030209080100;
    return (vi16)MM(shuffle_epi8)(MM(packs_epi32)((vi64)(even >> 12), (vi64)(odd >> 12)), interleave);
  }
#endif
  const vi32 first = (vi32)MM(unpacklo_epi16)(low, high), second = (vi32)MM(unpackhi_epi16)(low, high);
  return (vi16)MM(packs_epi32)((vi64)(first >> (int32_t)shift), (vi64)(second >> (int32_t)shift));
}

INLINE vi16 times_fraction(vi16 x, vi16 w) {
#if HAS_BYTE_SHUFFLE
  return (vi16)MM(mulhrs_epi16)((vi64)x, (vi64)w);
#else
  const vu16 low = (vu16)x * (vu16)w, high = (vu16)_mm_mulhi_epi16((vi64)x, (vi64)w);
  return (vi16)(high + high + (((low >> 14) + 1) >> 1));
#endif
}

INLINE vi16 q_widen(q_bundle bytes, bool is_signed) {
#if SIMD_BYTES == 64
  const __m256i narrow = (__m256i)bytes;
#elif SIMD_BYTES == 32
  const __m128i narrow = (__m128i)bytes;
#else
  const __m128i narrow = _mm_loadl_epi64((const __m128i *)&bytes);
#endif
#if HAS_WIDENING
  return is_signed ? (vi16)MM(cvtepi8_epi16)(narrow) : (vi16)MM(cvtepu8_epi16)(narrow);
#else
  return is_signed ? (vi16)_mm_unpacklo_epi8(narrow, narrow) >> 8
                   : (vi16)_mm_unpacklo_epi8(narrow, (vi64){0});
#endif
}

INLINE vi32 q_pair(vi16 a, vi16 b, size_t plane) {
  return (vi32)(plane ? MM(unpackhi_epi16)((vi64)a, (vi64)b) : MM(unpacklo_epi16)((vi64)a, (vi64)b));
}

#if HAS_DOT_PRODUCT
#  define Q_QUAD_INPUT_SIGNED false

/* Given the intrinsics, GCC copies the sum before and after. Without AVX-512 the instructions need their own
 * encoding, which assemblers choose only if told. */
#  if defined(SIMD_EMULATED) || (defined(__clang__) && HAS_MASKS)
#    define DOT(name, sum, x, w) ((sum) = (vi32)MM(name##_epi32)((vi64)(sum), (vi64)(x), (vi64)(w)))
#  elif defined(__clang__)
#    define DOT(name, sum, x, w) ((sum) = (vi32)MM(name##_avx_epi32)((vi64)(sum), (vi64)(x), (vi64)(w)))
#  elif HAS_MASKS
#    define DOT(name, sum, x, w) __asm__("vp" #    name " %2, %1, %0" : "+v"(sum) : "v"(x), "vm"(w))
#  else
#    define DOT(name, sum, x, w) __asm__("%{vex%} vp" #    name " %2, %1, %0" : "+x"(sum) : "x"(x), "xm"(w))
#  endif

INLINE vi32 q_madd_pair(vi32 sum, vi32 x, vi32 w) {
  DOT(dpwssd, sum, x, w);
  return sum;
}

INLINE vi32 q_madd_quad(vi32 sum, vi32 x, vi32 w) {
  DOT(dpbusd, sum, x, w);
  return sum;
}

#  if SIMD_BYTES == 64
INLINE void q_quads(q_bundle a, q_bundle b, q_bundle c, q_bundle d, vi32 planes[2]) {
  const vi64 ab = _mm512_inserti64x4(_mm512_castsi256_si512((__m256i)a), (__m256i)b, 1);
  const vi64 cd = _mm512_inserti64x4(_mm512_castsi256_si512((__m256i)c), (__m256i)d, 1);
  /* Each 128-bit lane gathers four channels of the four taps, and transposes those 4x4 bytes. */
  const vi32 gather = {0, 8, 16, 24, 2, 10, 18, 26, 4, 12, 20, 28, 6, 14, 22, 30};
  vi64 transpose;
  UNROLLED (i, LANES / 2) transpose[i] = i % 2 ? 0x0F0B07030E0A0602 : 0x0D0905010C080400;
  UNROLLED (plane, 2)
    planes[plane] = (vi32)_mm512_shuffle_epi8(
        _mm512_permutex2var_epi32(ab, (vi64)(gather + (int32_t)plane), cd), transpose);
}
#  else
INLINE void q_quads(q_bundle a, q_bundle b, q_bundle c, q_bundle d, vi32 planes[2]) {
  /* Each 128-bit lane gets eight channels of two taps, and interleaves them. */
  const vi64 interleave = {0x0B030A0209010800, 0x0F070E060D050C04, 0x0B030A0209010800, 0x0F070E060D050C04};
  const q_bundle bundles[4] = {a, b, c, d};
  vi16 pairs[2];
  UNROLLED (i, 2) {
    const vf64 first = (vf64)_mm256_broadcastsi128_si256((__m128i)bundles[2 * i]),
               second = (vf64)_mm256_broadcastsi128_si256((__m128i)bundles[2 * i + 1]);
    pairs[i] = (vi16)_mm256_shuffle_epi8((vi64)_mm256_shuffle_pd(first, second, 0xC), interleave);
  }
  UNROLLED (plane, 2) planes[plane] = q_pair(pairs[0], pairs[1], plane);
}
#  endif
#else
INLINE vi32 q_madd_pair(vi32 sum, vi32 x, vi32 w) {
  return (vi32)((vu32)sum + (vu32)MM(madd_epi16)((vi64)x, (vi64)w));
}
#endif

#include "simd/x86_rescale.h"

/* To output bytes, from 16-bit values to which the bounds' offset has been added. */
INLINE vu8 q_clamp_words(vi64 ab, vi64 cd, const q_bounds *bounds) {
  return (vu8)MM(min_epu8)(MM(packus_epi16)(ab, cd), (vi64)bounds->range) + bounds->min;
}

INLINE vu8 q_narrow(vi32 a, vi32 b, vi32 c, vi32 d, const q_bounds *bounds) {
  const vi64 ab = MM(adds_epi16)(MM(packs_epi32)((vi64)a, (vi64)b), (vi64)bounds->offset);
  const vi64 cd = MM(adds_epi16)(MM(packs_epi32)((vi64)c, (vi64)d), (vi64)bounds->offset);
  return q_clamp_words(ab, cd, bounds);
}

typedef struct {
  vi64 halves[2];
} q_words;

INLINE q_words q_to_words(const vi32 y[4]) {
  q_words words;
  UNROLLED (i, 2) {
    words.halves[i] = MM(packs_epi32)((vi64)y[2 * i], (vi64)y[2 * i + 1]);
    IN_ORDER(words.halves[i]);
  }
  return words;
}

/* For `count` of at most `most`. The branches cost nothing beside the vector instructions that they save. */
INLINE void q_words_to_bytes(q_words *words, size_t count, size_t most, const kern_shape *s, vu8 *bytes) {
  const bool packs_signed =
      s->output_min == INT8_MIN && s->output_max == INT8_MAX && s->output_zero_point != INT8_MIN;
  const int32_t least = packs_signed ? 0 : s->output_min, offset = s->output_zero_point - least;
  if (offset != 0)
    UNROLLED_UP_TO (i, count, most)
      UNROLLED (half, 2)
        words[i].halves[half] = MM(adds_epi16)(words[i].halves[half], MM(set1_epi16)((int16_t)offset));
  if (packs_signed) {
    UNROLLED_UP_TO (i, count, most) bytes[i] = (vu8)MM(packs_epi16)(words[i].halves[0], words[i].halves[1]);
    return;
  }
  UNROLLED_UP_TO (i, count, most) bytes[i] = (vu8)MM(packus_epi16)(words[i].halves[0], words[i].halves[1]);
  if (s->output_max - least != UINT8_MAX)
    UNROLLED_UP_TO (i, count, most)
      bytes[i] = (vu8)MM(min_epu8)((vi64)bytes[i], MM(set1_epi8)((char)(s->output_max - least)));
  if (least != 0)
    UNROLLED_UP_TO (i, count, most) bytes[i] += (uint8_t)least;
}

INLINE vu8 q_in_order(vu8 bytes) {
#if SIMD_BYTES == 64
  const vi32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return (vu8)_mm512_permutexvar_epi32((vi64)order, (vi64)bytes);
#elif SIMD_BYTES == 32
  const vi32 order = {0, 4, 1, 5, 2, 6, 3, 7};
  return (vu8)_mm256_permutevar8x32_epi32((vi64)bytes, (vi64)order);
#else
  return bytes;
#endif
}

/* Two vectors to one of 16-bit values, in their own order. It saturates. */
INLINE vi16 q_to_int16(vi32 first, vi32 second) {
  const vi64 packed = MM(packs_epi32)((vi64)first, (vi64)second);
#if SIMD_BYTES == 64
  return (vi16)_mm512_permutexvar_epi64(((vi64){0, 2, 4, 6, 1, 3, 5, 7}), packed);
#elif SIMD_BYTES == 32
  return (vi16)_mm256_permute4x64_epi64(packed, 0xD8);
#else
  return (vi16)packed;
#endif
}

INLINE void q_store_bundles(uint8_t *first, uint8_t *second, vu8 bytes) {
#if SIMD_BYTES == 64
  const vi64 order = {0, 2, 4, 6, 1, 3, 5, 7}, bundles = _mm512_permutexvar_epi64(order, (vi64)bytes);
  _mm256_storeu_si256((void *)first, _mm512_castsi512_si256(bundles));
  _mm256_storeu_si256((void *)second, _mm512_extracti64x4_epi64(bundles, 1));
#elif SIMD_BYTES == 32
  /* A permute across lanes would be one instruction, but slower on AMD. */
  const __m128i low = _mm256_castsi256_si128((vi64)bytes), high = _mm256_extracti128_si256((vi64)bytes, 1);
  _mm_storeu_si128((void *)first, _mm_unpacklo_epi64(low, high));
  _mm_storeu_si128((void *)second, _mm_unpackhi_epi64(low, high));
#else
  const long long halves[2] = {((vi64)bytes)[0], ((vi64)bytes)[1]};
  memcpy(first, &halves[0], Q_BUNDLE);
  memcpy(second, &halves[1], Q_BUNDLE);
#endif
}
