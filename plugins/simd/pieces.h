/* A vector as pieces of 16 bytes, within which every ISA can shuffle quickly. `size` is that of an element,
 * in bytes, and must be a constant. Elements of 1 and 2 bytes need HAS_SMALL_ZIPS. */
#pragma once

#include "simd/simd.h"

#define PIECE ((size_t)16)
#define PIECES ((size_t)SIMD_BYTES / PIECE)

#if defined(SIMD_X86) && SIMD_BYTES > 16

INLINE vf32 gather_pieces(const char *const from[PIECES]) {
#  define PIECE_AT(i) _mm_loadu_ps((const float *)from[i])
#  if SIMD_BYTES == 64
  const vf32 low = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE_AT(0)), PIECE_AT(1), 1);
  return _mm512_insertf32x4(_mm512_insertf32x4(low, PIECE_AT(2), 2), PIECE_AT(3), 3);
#  else
  return _mm256_insertf128_ps(_mm256_castps128_ps256(PIECE_AT(0)), PIECE_AT(1), 1);
#  endif
}

/* In order, so a later piece may overwrite the end of an earlier one. */
INLINE void scatter_pieces(char *const to[PIECES], vf32 value) {
#  if SIMD_BYTES == 64
  _mm_storeu_ps((float *)to[0], _mm512_castps512_ps128(value));
  _mm_storeu_ps((float *)to[1], _mm512_extractf32x4_ps(value, 1));
  _mm_storeu_ps((float *)to[2], _mm512_extractf32x4_ps(value, 2));
  _mm_storeu_ps((float *)to[3], _mm512_extractf32x4_ps(value, 3));
#  else
  _mm_storeu_ps((float *)to[0], _mm256_castps256_ps128(value));
  _mm_storeu_ps((float *)to[1], _mm256_extractf128_ps(value, 1));
#  endif
}

/* Piece i trades places with piece i ^ distance. */
INLINE vf32 swap_pieces(vf32 value, size_t distance) {
#  if SIMD_BYTES == 64
  return distance == 1 ? _mm512_shuffle_f32x4(value, value, 0xB1) : _mm512_shuffle_f32x4(value, value, 0x4E);
#  else
  return (void)distance, _mm256_permute2f128_ps(value, value, 1);
#  endif
}

#else

INLINE vf32 gather_pieces(const char *const from[PIECES]) { return load_first(from[0], PIECE); }
INLINE void scatter_pieces(char *const to[PIECES], vf32 value) { store_first(to[0], PIECE, value); }
INLINE vf32 swap_pieces(vf32 value, size_t distance) { return (void)distance, value; }

#endif

INLINE vf32 load_pieces(const char *from, size_t step) {
  const char *each[PIECES];
  UNROLLED (i, PIECES) each[i] = from + i * step;
  return gather_pieces(each);
}

INLINE void store_pieces(char *to, size_t step, vf32 value) {
  char *each[PIECES];
  UNROLLED (i, PIECES) each[i] = to + i * step;
  scatter_pieces(each, value);
}

INLINE vf32 reverse_lanes(vf32 value) {
#if defined(SIMD_X86)
  value = MM(shuffle_ps)(value, value, 0x1B);
  if (PIECES > 1) value = swap_pieces(value, 1);
  if (PIECES > 2) value = swap_pieces(value, 2);
  return value;
#else
  return (vf32){value[3], value[2], value[1], value[0]};
#endif
}

/* zip takes the elements of two pieces in turn, and unzip undoes that. Each gives half of its result. */
#if defined(SIMD_X86)

typedef long long piece_words __attribute__((vector_size(SIMD_BYTES)));
typedef double piece_doubles __attribute__((vector_size(SIMD_BYTES)));
#  define UNPACK(type, suffix)                                                                               \
    (vf32)(half ? MM(unpackhi_##suffix)((type)a, (type)b) : MM(unpacklo_##suffix)((type)a, (type)b))

INLINE vf32 zip(vf32 a, vf32 b, size_t half, size_t size) {
#  if HAS_SMALL_ZIPS
  if (size == 1) return UNPACK(piece_words, epi8);
  if (size == 2) return UNPACK(piece_words, epi16);
#  endif
  return size == 4 ? UNPACK(vf32, ps) : UNPACK(piece_doubles, pd);
}

INLINE vf32 unzip(vf32 a, vf32 b, size_t half, size_t size) {
#  if HAS_SMALL_ZIPS
  typedef uint16_t pairs __attribute__((vector_size(SIMD_BYTES)));
  if (size == 1)
    return (vf32)MM(packus_epi16)((piece_words)(half ? (pairs)a >> 8 : (pairs)a & 0xFF),
                                  (piece_words)(half ? (pairs)b >> 8 : (pairs)b & 0xFF));
#  endif
  (void)size; /* the only other is 4 */
  return half ? MM(shuffle_ps)(a, b, 0xDD) : MM(shuffle_ps)(a, b, 0x88);
}

#elif defined(SIMD_NEON)

INLINE vf32 zip(vf32 a, vf32 b, size_t half, size_t size) {
  if (size == 1) return (vf32)vzipq_u8((uint8x16_t)a, (uint8x16_t)b).val[half];
  if (size == 2) return (vf32)vzipq_u16((uint16x8_t)a, (uint16x8_t)b).val[half];
  if (size == 4) return vzipq_f32(a, b).val[half];
  return half ? vcombine_f32(vget_high_f32(a), vget_high_f32(b))
              : vcombine_f32(vget_low_f32(a), vget_low_f32(b));
}

INLINE vf32 unzip(vf32 a, vf32 b, size_t half, size_t size) {
  return size == 1 ? (vf32)vuzpq_u8((uint8x16_t)a, (uint8x16_t)b).val[half] : (vf32)vuzpq_f32(a, b).val[half];
}

#else

/* As integers, since copying a float can change a NaN's bits. */
INLINE vf32 zip(vf32 first, vf32 second, size_t half, size_t size) {
  const lane_mask a = (lane_mask)first, b = (lane_mask)second;
  const size_t i = 2 * half;
  return (vf32)(size == 4 ? (lane_mask){a[i], b[i], a[i + 1], b[i + 1]}
                          : (lane_mask){a[i], a[i + 1], b[i], b[i + 1]});
}

INLINE vf32 unzip(vf32 first, vf32 second, size_t half, size_t size) {
  const lane_mask a = (lane_mask)first, b = (lane_mask)second;
  return (void)size, (vf32)(lane_mask){a[half], a[half + 2], b[half], b[half + 2]};
}

#endif
