/* Shuffles of bytes. */
#pragma once

#include "simd/simd.h"

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* Each number in `order` is below 16. */
INLINE sixteen_bytes shuffle_16_bytes(sixteen_bytes from, sixteen_bytes order) {
#if !HAS_BYTE_SHUFFLE
  /* Through memory, a word at a time. Setting a vector's bytes one by one would stall on each. */
  typedef uint64_t words __attribute__((vector_size(16)));
  uint8_t bytes[sizeof from], numbers[sizeof order];
  memcpy(bytes, &from, sizeof bytes);
  memcpy(numbers, &order, sizeof numbers);
  uint64_t picked[2] = {0};
  UNROLLED (i, sizeof bytes) {
    const size_t place = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? i % 8 : 7 - i % 8;
    picked[i / 8] |= (uint64_t)bytes[numbers[i]] << 8 * place;
  }
  return (sixteen_bytes)(words){picked[0], picked[1]};
#elif defined(SIMD_X86)
  return (sixteen_bytes)_mm_shuffle_epi8((__m128i)from, (__m128i)order);
#elif defined(__aarch64__)
  return vqtbl1q_u8(from, order);
#else
  const uint8x8x2_t table = {{vget_low_u8(from), vget_high_u8(from)}};
  return vcombine_u8(vtbl2_u8(table, vget_low_u8(order)), vtbl2_u8(table, vget_high_u8(order)));
#endif
}

#if SIMD_BYTES == 64
typedef uint8_t vector_of_bytes __attribute__((vector_size(SIMD_BYTES)));

/* In each 16 numbers of `order`, the first is the least, and the others are at most 12 greater. Bytes move
 * only within 128-bit lanes, so each lane first gets the four 32-bit words that it draws on. */
INLINE vector_of_bytes shuffle_close_bytes(vector_of_bytes from, vector_of_bytes order) {
  const vector_of_bytes first = (vector_of_bytes)_mm512_shuffle_epi8((__m512i)order, (__m512i){0}) & 0xFC;
  const lane_mask words =
      ((lane_mask)first >> 2) + (lane_mask){0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
  return (vector_of_bytes)_mm512_shuffle_epi8(_mm512_permutexvar_epi32((__m512i)words, (__m512i)from),
                                              (__m512i)(order - first));
}
#endif
