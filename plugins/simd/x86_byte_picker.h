/* Any order of a vector's bytes, without AVX-512 VBMI. Two permutes of 16-bit words fetch what the even and
 * the odd bytes need, and a shuffle takes the right half of each word. */
#pragma once

#include "simd/integer.h"

typedef struct {
  vi16 words[2];
  vu8 halves;
} byte_picker;

INLINE void byte_picker_set(byte_picker *p, size_t to, size_t from) {
  p->words[to % 2][to / 2] = (int16_t)(from / 2);
  p->halves[to] = (uint8_t)(to % 16 / 2 * 2 + from % 2);
}

INLINE vu8 join_picked_words(const byte_picker *p, vi64 even, vi64 odd) {
  return (vu8)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, (vi64)p->halves), UINT64_MAX / 3 * 2, odd,
                                       (vi64)p->halves);
}

INLINE vu8 pick_bytes(const byte_picker *p, vu8 from) {
  return join_picked_words(p, _mm512_permutexvar_epi16((vi64)p->words[0], (vi64)from),
                           _mm512_permutexvar_epi16((vi64)p->words[1], (vi64)from));
}

/* Bytes from 64 on are those of `b`. */
INLINE vu8 pick_bytes_of_two(const byte_picker *p, vu8 a, vu8 b) {
  return join_picked_words(p, _mm512_permutex2var_epi16((vi64)a, (vi64)p->words[0], (vi64)b),
                           _mm512_permutex2var_epi16((vi64)a, (vi64)p->words[1], (vi64)b));
}
