/* The multiply-adds of a tile of bytes, on Arm's smmla. That multiplies eight taps of two pixels by those of
 * two channels. While the depth is added, the sums of pixels p and p + 1 are regrouped: the register of the
 * first holds two channels of both, and that of the second the other two. */
#pragma once

#include "simd/integer.h"

typedef vi32 lanes;
enum {
  UNIT_TAPS = 8,
  UNIT_BYTES = 8,
  WEIGHT_BYTES = 2 * SIMD_BYTES,
  STEP_UNITS = 2,
  STASHED_SIGNED = true,
  MAX_SUMS = 16
};
#define MAX_VECTORS 4

INLINE size_t weight_position(size_t lane, size_t tap) { return 8 * lane + tap; }

#define REARRANGES_SUMS
#include "product/job.h"

INLINE vi32 low_halves(vi32 a, vi32 b) { return (vi32)vzip1q_s64((int64x2_t)a, (int64x2_t)b); }
INLINE vi32 high_halves(vi32 a, vi32 b) { return (vi32)vzip2q_s64((int64x2_t)a, (int64x2_t)b); }

/* It is its own inverse. An odd last pixel is paired with itself. */
INLINE void regroup(tile_sums sums, size_t pixels, size_t vectors, bool has_partner) {
  UNROLLED (pair, divide_up(pixels, 2))
    UNROLLED (v, vectors) {
      const size_t p = 2 * pair;
      const vi32 first = sums[p][v], second = p + 1 < pixels || has_partner ? sums[p + 1][v] : first;
      sums[p][v] = low_halves(first, second);
      sums[p + 1][v] = high_halves(first, second);
    }
}

INLINE void arrange_sums(tile_sums sums, size_t pixels, size_t vectors) {
  regroup(sums, pixels, vectors, false);
}

INLINE void end_sums(tile_sums sums, size_t pixels, size_t vectors) { regroup(sums, pixels, vectors, true); }

INLINE vi32 load_units(const char *from, size_t units) {
  return units == 2 ? SIMD_LOAD(vi32, from) : (vi32)vdupq_n_s64(SIMD_LOAD(int64_t, from));
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
  vi32 x[MAX_PIXELS / 2][STEP_UNITS];
  UNROLLED (pair, divide_up(pixels, 2)) {
    const vi32 first = load_units(input_of(in, 2 * pair, pixels), units);
    const vi32 second = load_units(input_of(in, min_size(2 * pair + 1, pixels - 1), pixels), units);
    x[pair][0] = low_halves(first, second);
    x[pair][1] = high_halves(first, second);
  }
  UNROLLED (k, units)
    UNROLLED (v, vectors)
      UNROLLED (half, 2) {
        const vi32 w = ((const vi32 *)weights)[2 * (k * vectors + v) + half];
        UNROLLED (pair, divide_up(pixels, 2)) {
          vi32 *sum = &sums[2 * pair + half][v];
          *sum = vmmlaq_s32(*sum, (int8x16_t)x[pair][k], (int8x16_t)w);
        }
      }
}
