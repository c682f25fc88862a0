/* Quantized dense convolution on dot products of four bytes: the arithmetic for blocks.h. A lane of weights
 * holds four taps of one output channel, and the same four inputs go to every lane. */
#include "simd/integer.h"

typedef uint8_t staged;
enum {
  UNIT_TAPS = 4,
  UNIT_BYTES = 4,
  WEIGHT_BYTES = SIMD_BYTES,
  STEP_UNITS = 4,
  STAGED_SIGNED = Q_QUAD_INPUT_SIGNED
};

#if SIMD_REGISTERS == 32
#  define MAX_VECTORS 4
#else
#  define MAX_VECTORS 2
#endif
/* NEON keeps four units of each pixel in a register, and multiplies by its lanes. */
#if defined(SIMD_NEON) && SIMD_REGISTERS == 32
enum { MULTIPLIES_BY_LANE = true, MAX_SUMS = 20 };
#else
enum { MULTIPLIES_BY_LANE = false, MAX_SUMS = SIMD_REGISTERS * 3 / 4 };
#endif

INLINE size_t weight_position(size_t lane, size_t tap) { return 4 * lane + tap; }

#include "conv/q8.h"

INLINE vi32 add_lane(vi32 sum, vi32 w, vi32 x, size_t lane) {
#if defined(SIMD_NEON) && SIMD_REGISTERS == 32
  const int8x16_t weights = (int8x16_t)w, inputs = (int8x16_t)x;
  return lane == 0   ? vdotq_laneq_s32(sum, weights, inputs, 0)
         : lane == 1 ? vdotq_laneq_s32(sum, weights, inputs, 1)
         : lane == 2 ? vdotq_laneq_s32(sum, weights, inputs, 2)
                     : vdotq_laneq_s32(sum, weights, inputs, 3);
#else
  return q_madd_quad(sum, (vi32){0} + x[lane], w);
#endif
}

INLINE void add_units(tile_sums sums, const tile_inputs *in, const char *weights, size_t units, size_t pixels,
                      size_t vectors) {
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
        sums[p][v] = by_lane ? add_lane(sums[p][v], w[v], x, k) : q_madd_quad(sums[p][v], x, w[v]);
        IN_ORDER(sums[p][v]);
      }
    }
  }
}

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  add_pixel_terms(j, sums, pixels, vectors);
}
INLINE void end_sums(tile_sums sums, size_t pixels, size_t vectors) {
  (void)sums, (void)pixels, (void)vectors;
}

#include "conv/dynamic.h"

#ifdef SIMD_HALF_WIDTH
/* With AVX-512 this file is compiled for 256-bit vectors too. Where a 512-bit vector is computed in two
 * halves, they gain wherever a last half would be empty: a tenth or more, in deep layers with few outputs. */
static const char *declines(const kern_shape *s, const kern_machine *m) {
  enum { FEW_OUTPUTS = 56, DEEP = 64 };
  const bool saves_a_half =
      (m->traits & KERN_TRAIT_SPLITS_512_BITS) && divide_up(s->output_channels, LANES) % 2 == 1;
  return s->output_channels <= LANES ||
                 (saves_a_half && s->output_channels <= FEW_OUTPUTS && depth_of(s) >= DEEP)
             ? NULL
             : "These outputs fill 512-bit vectors well enough.";
}

CONV_KERNELS(conv_q8_dot_narrow, RANK_TUNED, declines, .types = Q_TYPES);
#else
CONV_KERNELS(conv_q8_dot, RANK_ALTERNATIVE, NULL, .types = Q_TYPES);
DYNAMIC_KERNEL(dynamic_conv_dot, RANK_ALTERNATIVE);
#endif
