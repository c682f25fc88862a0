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
