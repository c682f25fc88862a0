/* Loads and stores of the first bytes of a vector. Those past the mask are not touched, and cannot fault. */
#pragma once

#include "simd/integer.h"

#ifdef SIMD_COMPACT /* in plain C, which sanitizers see into and emulation can run */

typedef size_t byte_mask;

INLINE byte_mask first_bytes(size_t count) { return min_size(count, SIMD_BYTES); }

INLINE vu8 load_and_add(const uint8_t *from, byte_mask mask, vu8 addend, vu8 others) {
  vu8 bytes = others - addend;
  memcpy(&bytes, from, mask);
  return bytes + addend;
}

INLINE void store_bytes(uint8_t *to, byte_mask mask, vu8 bytes) { memcpy(to, &bytes, mask); }

#else

#  if SIMD_BYTES == 64
typedef __mmask64 byte_mask;
#  else
typedef __mmask32 byte_mask;
#  endif

INLINE byte_mask first_bytes(size_t count) {
  return count >= SIMD_BYTES ? (byte_mask)-1 : ((byte_mask)1 << count) - 1;
}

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
