/* Loads and stores of a stretch of the bytes of a vector. Those outside the mask are not touched, and cannot
 * fault. */
#pragma once

#include "simd/integer.h"

#ifdef SIMD_COMPACT /* in plain C, which sanitizers see into and emulation can run */

typedef uint64_t byte_mask;

INLINE vu8 load_and_add(const uint8_t *from, byte_mask mask, vu8 addend, vu8 others) {
  vu8 bytes = others - addend;
  const int first = mask ? __builtin_ctzll(mask) : 0;
  if (mask) memcpy((char *)&bytes + first, from + first, (size_t)__builtin_popcountll(mask));
  return bytes + addend;
}

/* A store's mask starts at the first byte. */
INLINE void store_bytes(uint8_t *to, byte_mask mask, vu8 bytes) {
  memcpy(to, &bytes, (size_t)__builtin_popcountll(mask));
}

#else

#  if SIMD_BYTES == 64
typedef __mmask64 byte_mask;
#  else
typedef __mmask32 byte_mask;
#  endif

/* The masked bytes plus `addend`, and `others` past the mask. Compilers would make two instructions
 * of this. */
INLINE vu8 load_and_add(const uint8_t *from, byte_mask mask, vu8 addend, vu8 others) {
  typedef uint8_t bytes[SIMD_BYTES];
  __asm__("vpaddb %1, %2, %0%{%3%}" : "+v"(others) : "m"(*(const bytes *)from), "v"(addend), "Yk"(mask));
  return others;
}

INLINE void store_bytes(uint8_t *to, byte_mask mask, vu8 bytes) {
  MM(mask_storeu_epi8)(to, mask, (vi64)bytes);
}

#endif

INLINE byte_mask first_bytes(size_t count) {
  return (byte_mask)(count >= SIMD_BYTES ? UINT64_MAX >> (64 - SIMD_BYTES) : (UINT64_C(1) << count) - 1);
}

/* The first `count` bytes of part `index`, of a vector that is cut into parts of `size`. A store without a
 * mask is quicker, so it is used where the count is known to be the size. */
INLINE void store_part(uint8_t *to, size_t count, vu8 bytes, size_t size, size_t index) {
#ifdef SIMD_COMPACT
  memcpy(to, (const char *)&bytes + index * size, count);
#else
  const bool is_whole = __builtin_constant_p(count) && count == size;
  const size_t at = index * size;
  if (size == SIMD_BYTES) {
    is_whole ? (void)memcpy(to, &bytes, SIMD_BYTES) : store_first(to, count, (vf32)bytes);
    return;
  }
#  if SIMD_BYTES == 64
  const __m512i all = (__m512i)bytes;
  if (size == 32) {
    const __m256i half = index ? _mm512_extracti64x4_epi64(all, 1) : _mm512_castsi512_si256(all);
    is_whole ? _mm256_storeu_si256((void *)to, half)
             : _mm256_mask_storeu_epi8(to, (__mmask32)mask_of(count), half);
    return;
  }
  __m128i lane = at < 16   ? _mm512_castsi512_si128(all)
                 : at < 32 ? _mm512_extracti32x4_epi32(all, 1)
                 : at < 48 ? _mm512_extracti32x4_epi32(all, 2)
                           : _mm512_extracti32x4_epi32(all, 3);
#  else
  __m128i lane =
      at < 16 ? _mm256_castsi256_si128((__m256i)bytes) : _mm256_extracti128_si256((__m256i)bytes, 1);
#  endif
  if (at % 16) lane = _mm_unpackhi_epi64(lane, lane);
  is_whole ? (void)memcpy(to, &lane, size) : _mm_mask_storeu_epi8(to, (__mmask16)mask_of(count), lane);
#endif
}
