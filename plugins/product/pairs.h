/* The multiply-adds of a tile of 16-bit integers. A unit is a pair of taps. The including file first defines
 * WEIGHT_BYTES: half a vector for weights that are bytes, which are widened as they are loaded, or a whole
 * one. With PAIRS_TERMS, whole steps go as paired_terms.h says. */
#pragma once

#include "simd/integer.h"

typedef vi32 lanes;
enum { UNIT_TAPS = 2, UNIT_BYTES = 4, STEP_UNITS = 4 };

#if SIMD_REGISTERS == 32
#  define MAX_VECTORS 4
#else
#  define MAX_VECTORS 2
#endif

#ifdef SIMD_NEON /* it keeps four units of each pixel in a register, and multiplies by its lanes */
enum { MAX_SUMS = SIMD_REGISTERS / 2 };
INLINE size_t weight_position(size_t lane, size_t tap) { return 4 * tap + lane; }
#else
#  ifdef PAIRS_TERMS
enum { MAX_SUMS = SIMD_REGISTERS / 2 };
#  else
enum { MAX_SUMS = SIMD_REGISTERS > 8 ? SIMD_REGISTERS * 3 / 4 : 4 };
#  endif
INLINE size_t weight_position(size_t lane, size_t tap) { return 2 * lane + tap; }
#endif

#include "product/job.h"

/* On NEON, `x` holds four units. Elsewhere it holds one, in every lane. */
INLINE vi32 add_pair(vi32 sum, vi16 w, vi32 x, size_t unit) {
#ifdef SIMD_NEON
  const int16x4_t inputs = unit < 2 ? vget_low_s16((int16x8_t)x) : vget_high_s16((int16x8_t)x);
  if (unit % 2)
    return vmlal_lane_s16(vmlal_lane_s16(sum, vget_low_s16(w), inputs, 2), vget_high_s16(w), inputs, 3);
  return vmlal_lane_s16(vmlal_lane_s16(sum, vget_low_s16(w), inputs, 0), vget_high_s16(w), inputs, 1);
#else
  (void)unit;
  return q_madd_pair(sum, x, (vi32)w);
#endif
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
#ifdef PAIRS_TERMS
  if (units == STEP_UNITS) {
    const char *inputs[MAX_PIXELS];
    UNROLLED (p, pixels) inputs[p] = input_of(in, p, pixels);
    add_paired_step(sums, inputs, weights, pixels, vectors);
    return;
  }
#endif
  vi32 x[MAX_PIXELS];
#ifdef SIMD_NEON
  const bool by_lane = units == STEP_UNITS;
#else
  const bool by_lane = false;
#endif
  if (by_lane)
    UNROLLED (p, pixels) x[p] = SIMD_LOAD(vi32, input_of(in, p, pixels));
  UNROLLED (k, units) {
    vi16 w[MAX_VECTORS];
    UNROLLED (v, vectors) {
      const char *unit = weights + (k * vectors + v) * WEIGHT_BYTES;
      w[v] = WEIGHT_BYTES == SIMD_BYTES ? SIMD_LOAD(vi16, unit) : q_widen(SIMD_LOAD(q_bundle, unit), true);
      IN_ORDER(w[v]);
    }
    UNROLLED (p, pixels) {
      if (!by_lane) x[p] = (vi32){0} + SIMD_LOAD(int32_t, input_of(in, p, pixels) + k * UNIT_BYTES);
      UNROLLED (v, vectors) {
        sums[p][v] = add_pair(sums[p][v], w[v], x[p], k);
        IN_ORDER(sums[p][v]);
      }
    }
  }
}

/* One unit of inputs, for weights that are in registers. */
INLINE void add_unit(vi32 *sums, const char *input, const vi32 *w, size_t vectors) {
  const vi32 x = (vi32){0} + SIMD_LOAD(int32_t, input);
  UNROLLED (v, vectors) sums[v] = add_pair(sums[v], (vi16)w[v], x, 0);
}

/* A unit of weights, from each lane's two taps. */
INLINE vi16 pair_of(vi32 first, vi32 second) {
#ifdef SIMD_NEON
  return vcombine_s16(vmovn_s32(first), vmovn_s32(second));
#else
  const bool is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
  return (vi16)(((vu32)(is_big_endian ? second : first) & 0xFFFF) | (vu32)(is_big_endian ? first : second)
                                                                        << 16);
#endif
}
