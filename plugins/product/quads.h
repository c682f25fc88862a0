/* The multiply-adds of a tile of bytes, on dot products of four. A lane of weights holds four taps of one
 * output channel, and the same four inputs go to every lane.
 *
 * With HAS_7_BIT_WEIGHTS it uses x86's multiply of bytes instead. That adds two products in 16 bits and
 * saturates, which weights from -64 to 64 never make it do. Quantizers give such weights when they are told
 * to reduce the range. */
#pragma once

#include "simd/integer.h"

typedef vi32 lanes;

#ifdef HAS_7_BIT_WEIGHTS
enum { STASHED_SIGNED = false, QUAD_REGISTERS = 2 }; /* which add_quad needs for itself */
INLINE vi32 add_quad(vi32 sum, vi32 x, vi32 w) {
  return q_madd_pair(sum, (vi32)MM(maddubs_epi16)((vi64)x, (vi64)w), (vi32)((vi16){0} + 1));
}
#else
enum { STASHED_SIGNED = Q_QUAD_INPUT_SIGNED, QUAD_REGISTERS = 0 };
INLINE vi32 add_quad(vi32 sum, vi32 x, vi32 w) { return q_madd_quad(sum, x, w); }
#endif

enum { UNIT_TAPS = 4, UNIT_BYTES = 4, WEIGHT_BYTES = SIMD_BYTES, STEP_UNITS = 4 };

#if SIMD_REGISTERS == 32
#  define MAX_VECTORS 4
#else
#  define MAX_VECTORS 2
#endif
/* NEON keeps four units of each pixel in a register, and multiplies by its lanes. */
#if defined(SIMD_NEON) && SIMD_REGISTERS == 32
enum { MULTIPLIES_BY_LANE = true, MAX_SUMS = 20 };
#else
enum { MULTIPLIES_BY_LANE = false, MAX_SUMS = SIMD_REGISTERS == 32 ? 24 : 12 - QUAD_REGISTERS };
#endif

INLINE size_t weight_position(size_t lane, size_t tap) { return 4 * lane + tap; }

#define CAN_SPREAD true
#include "product/job.h"

INLINE vi32 add_lane(vi32 sum, vi32 w, vi32 x, size_t lane) {
#if defined(SIMD_NEON) && SIMD_REGISTERS == 32
  const int8x16_t weights = (int8x16_t)w, inputs = (int8x16_t)x;
  return lane == 0   ? vdotq_laneq_s32(sum, weights, inputs, 0)
         : lane == 1 ? vdotq_laneq_s32(sum, weights, inputs, 1)
         : lane == 2 ? vdotq_laneq_s32(sum, weights, inputs, 2)
                     : vdotq_laneq_s32(sum, weights, inputs, 3);
#else
  return add_quad(sum, (vi32){0} + x[lane], w);
#endif
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
  if (in->spreads && units == STEP_UNITS) {
    UNROLLED (k, units) {
      vi32 w = ((const vi32 *)weights)[k];
      IN_REGISTER(w);
      UNROLLED (p, pixels) {
        const char *x = input_of(in, p, pixels);
        sums[p][0] = add_quad(
            sums[p][0], is_spread(p) ? spread_unit(x, k) : (vi32){0} + SIMD_LOAD(int32_t, x + k * UNIT_BYTES),
            w);
        IN_ORDER(sums[p][0]);
      }
    }
    return;
  }
  vi32 four[MAX_PIXELS];
  const bool by_lane = MULTIPLIES_BY_LANE && units == LANES;
  if (by_lane)
    UNROLLED (p, pixels) four[p] = SIMD_LOAD(vi32, input_of(in, p, pixels));
  UNROLLED (k, units) {
    vi32 w[MAX_VECTORS];
    UNROLLED (v, vectors) {
      w[v] = ((const vi32 *)weights)[k * vectors + v];
      IN_REGISTER(w[v]);
    }
    UNROLLED (p, pixels) {
      const vi32 x =
          by_lane ? four[p] : (vi32){0} + SIMD_LOAD(int32_t, input_of(in, p, pixels) + k * UNIT_BYTES);
      UNROLLED (v, vectors) {
        sums[p][v] = by_lane ? add_lane(sums[p][v], w[v], x, k) : add_quad(sums[p][v], x, w[v]);
        IN_ORDER(sums[p][v]);
      }
    }
  }
}
