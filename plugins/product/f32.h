/* The multiply-adds of a tile of floats. */
#pragma once

#include "simd/simd.h"

typedef vf32 lanes;
enum { UNIT_TAPS = 1, UNIT_BYTES = sizeof(float), WEIGHT_BYTES = SIMD_BYTES, STEP_UNITS = 4 };

/* SSE overwrites a factor, so loading a weight costs no more than copying it, while a broadcast costs two. */
#if defined(SIMD_X86) && SIMD_BYTES == 16 && SIMD_REGISTERS == 16
#  define RELOADS_WEIGHTS 1
#else
#  define RELOADS_WEIGHTS 0
#endif
/* NEON multiplies by any lane of a register, so one load serves four units. */
#if defined(SIMD_NEON) && SIMD_REGISTERS == 32
#  define MULTIPLIES_BY_LANE 1
#else
#  define MULTIPLIES_BY_LANE 0
#endif

#if SIMD_REGISTERS == 32 || RELOADS_WEIGHTS
#  define MAX_VECTORS 4
#elif SIMD_REGISTERS == 16 && defined(SIMD_X86)
#  define MAX_VECTORS 3
#else
#  define MAX_VECTORS 2
#endif
enum { MAX_SUMS = MULTIPLIES_BY_LANE ? 20 : SIMD_REGISTERS > 8 ? SIMD_REGISTERS * 3 / 4 : 4 };

#if defined(SIMD_X86) && HAS_FMA && SIMD_REGISTERS == 16
#  define HAS_TALL_TILES
#endif

#define CAN_SPREAD true
#include "product/job.h"

/* For an input that only one multiply needs. AVX-512 can broadcast it within that instruction. A broadcast of
 * its own would hold Zen 4 to three quarters of its peak. */
INLINE vf32 add_lone_product(vf32 sum, const float *x, vf32 w) {
#if SIMD_BYTES == 64 && !defined(SIMD_COMPACT)
  __asm__("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum) : "v"(w), "m"(*x));
  return sum;
#else
  return f_madd(sum, f_splat(*x), w);
#endif
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
  if (in->spreads && units == STEP_UNITS) {
    UNROLLED (k, units) {
      vf32 w = ((const vf32 *)weights)[k];
      IN_REGISTER(w);
      UNROLLED (p, pixels) {
        const char *x = input_of(in, p, pixels);
        sums[p][0] = is_spread(p) ? f_madd(sums[p][0], spread_unit(x, k), w)
                                  : add_lone_product(sums[p][0], (const float *)x + k, w);
      }
    }
    return;
  }
  vf32 four[MAX_PIXELS];
  const bool by_lane = MULTIPLIES_BY_LANE && units == LANES;
  if (by_lane)
    UNROLLED (p, pixels) four[p] = f_load((const float *)input_of(in, p, pixels));
  UNROLLED (k, units) {
    const vf32 *packed = (const vf32 *)weights + k * vectors;
    vf32 w[MAX_VECTORS];
    UNROLLED (v, vectors) {
      w[v] = packed[v];
      if (!RELOADS_WEIGHTS) IN_REGISTER(w[v]);
    }
    UNROLLED (p, pixels) {
      if (vectors == 1 && !by_lane) {
        sums[p][0] = add_lone_product(sums[p][0], (const float *)input_of(in, p, pixels) + k, w[0]);
        continue;
      }
      const vf32 x = f_splat(by_lane ? four[p][k] : ((const float *)input_of(in, p, pixels))[k]);
      UNROLLED (v, vectors) {
        if (RELOADS_WEIGHTS) w[v] = ((const volatile vf32 *)packed)[v];
        sums[p][v] = f_madd(sums[p][v], x, w[v]);
        if (RELOADS_WEIGHTS) IN_ORDER(sums[p][v]);
      }
    }
  }
}

/* One input, for weights that are in registers. */
INLINE void add_unit(vf32 *sums, const char *input, const vf32 *w, size_t vectors) {
  const vf32 x = f_splat(*(const float *)input);
  UNROLLED (v, vectors) sums[v] = f_madd(sums[v], x, w[v]);
}
