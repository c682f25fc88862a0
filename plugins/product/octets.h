/* The multiply-adds of a tile of bytes, without a dot product. x86's multiply of bytes adds two products in
 * 16 bits. Two of those are added there as well, and only then widened, which saves a quarter of the
 * multiplies. So the four weights of a 16-bit lane must be a small quad, as plugin.h defines it.
 *
 * A unit has eight taps, in two halves. The first has taps 0, 1, 4 and 5, and the second the others. */
#pragma once

#include "simd/integer.h"

typedef vi32 lanes;

enum { UNIT_TAPS = 8, UNIT_BYTES = 8, WEIGHT_BYTES = 2 * SIMD_BYTES, STEP_UNITS = 2, STASHED_SIGNED = false };

#define MAX_VECTORS 2
enum { MAX_SUMS = 8 };

#include "product/job.h"

/* The weights are first packed so, and bytes_small.c then makes the halves. */
INLINE size_t weight_position(size_t lane, size_t tap) { return UNIT_TAPS * lane + tap; }

INLINE size_t place_in_halves(size_t tap) { return (tap & ~(size_t)6) | (tap & 2) << 1 | (tap & 4) >> 1; }

INLINE vu8 in_halves(vu8 taps) {
  const vi64 units = (vi64)taps, difference = (units ^ units >> 16) & 0xFFFF0000;
  return (vu8)(units ^ difference ^ difference << 16);
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
  UNROLLED (k, units) {
    vi64 w[MAX_VECTORS][2];
    UNROLLED (v, vectors)
      UNROLLED (half, 2) {
        w[v][half] = ((const vi64 *)weights)[2 * (k * vectors + v) + half];
        IN_REGISTER(w[v][half]);
      }
    UNROLLED (p, pixels) {
      vi16 quads[MAX_VECTORS] = {{0}};
      UNROLLED (half, 2) {
        const vi32 x = (vi32){0} + SIMD_LOAD(int32_t, input_of(in, p, pixels) + k * UNIT_BYTES + 4 * half);
        UNROLLED (v, vectors) {
          quads[v] += (vi16)MM(maddubs_epi16)((vi64)x, w[v][half]);
          IN_ORDER(quads[v]);
        }
      }
      UNROLLED (v, vectors) {
        sums[p][v] = q_madd_pair(sums[p][v], (vi32)quads[v], (vi32)((vi16){0} + 1));
        IN_ORDER(sums[p][v]);
      }
    }
  }
}
