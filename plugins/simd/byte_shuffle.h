/* Any order of 16 bytes. */
#pragma once

#include "simd/simd.h"

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* Each number in `order` is below 16. */
INLINE sixteen_bytes shuffle_16_bytes(sixteen_bytes from, sixteen_bytes order) {
#if !HAS_BYTE_SHUFFLE
  sixteen_bytes picked = {0};
  UNROLLED (i, sizeof picked) picked[i] = from[order[i]];
  return picked;
#elif defined(SIMD_X86)
  return (sixteen_bytes)_mm_shuffle_epi8((__m128i)from, (__m128i)order);
#elif defined(__aarch64__)
  return vqtbl1q_u8(from, order);
#else
  const uint8x8x2_t table = {{vget_low_u8(from), vget_high_u8(from)}};
  return vcombine_u8(vtbl2_u8(table, vget_low_u8(order)), vtbl2_u8(table, vget_high_u8(order)));
#endif
}
