/* The multiply-adds of a tile of 16-bit integers, with half the multiplies. Without a dot product, a multiply
 * needs an add after it, and has fewer ports than that. Haswell and Zen 2 have only one. So two units are
 * taken together:
 *
 *   x0 * w0 + x1 * w1 = (x0 + w1) * (x1 + w0) - x0 * x1 - w0 * w1
 *
 * The last two terms are summed once for each row and column. That is exact while each x + w fits 16 bits.
 * Only whole steps are paired. */
#pragma once

#include "simd/integer.h"

INLINE void add_paired_step(vi32 (*sums)[2], const char *const *inputs, const char *weights, size_t pixels,
                            size_t vectors) {
  UNROLLED (k, 2) {
    vi16 w[2][2];
    UNROLLED (unit, 2)
      UNROLLED (v, vectors) {
        w[unit][v] = SIMD_LOAD(vi16, weights + ((2 * k + unit) * vectors + v) * SIMD_BYTES);
        IN_ORDER(w[unit][v]);
      }
    UNROLLED (p, pixels) {
      vu16 x[2], first[2], second[2];
      UNROLLED (unit, 2) x[unit] = (vu16)((vi32){0} + SIMD_LOAD(int32_t, inputs[p] + 4 * (2 * k + unit)));
      UNROLLED (v, vectors) {
        first[v] = x[0] + (vu16)w[1][v], second[v] = x[1] + (vu16)w[0][v];
        IN_ORDER(first[v]);
        IN_ORDER(second[v]);
      }
      UNROLLED (v, vectors) {
        first[v] = (vu16)MM(madd_epi16)((vi64)first[v], (vi64)second[v]);
        IN_ORDER(first[v]);
      }
      /* With no register to spare, a compiler would move the sums about. */
      UNROLLED (v, vectors) __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sums[p][v]) : "x"(first[v]));
    }
  }
}

/* The sum of x0 * x1 over a row. Its last vector must be readable whole. */
INLINE int32_t row_term_of(const char *row, size_t units) {
  const size_t bytes = units / 4 * 16;
  vi32 sums = {0};
  size_t at = 0;
  for (; at + SIMD_BYTES <= bytes; at += SIMD_BYTES) {
    const vu64 x = SIMD_LOAD(vu64, row + at);
    sums = q_madd_pair(sums, (vi32)x, (vi32)(x >> 32));
  }
  if (at < bytes) {
    const vu64 x = SIMD_LOAD(vu64, row + at) & (vu64){UINT64_MAX, UINT64_MAX};
    sums = q_madd_pair(sums, (vi32)x, (vi32)(x >> 32));
  }
  const __m128i half =
      _mm_add_epi32(_mm256_castsi256_si128((vi64)sums), _mm256_extracti128_si256((vi64)sums, 1));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_unpackhi_epi64(half, half)));
}

/* The sums of w0 * w1 over a panel. */
INLINE void find_column_terms(const vi32 *weights, size_t units, size_t vectors, vi32 *terms) {
  for (size_t v = 0; v < vectors; v++) {
    vi32 sums = {0};
    for (size_t k = 0; k < units / 4 * 4; k += 2)
      sums = q_madd_pair(sums, weights[k * vectors + v], weights[(k + 1) * vectors + v]);
    terms[v] = sums;
  }
}
