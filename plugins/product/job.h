/* One run of the matrix product's tiles: a group of output channels on some pixels.
 *
 * The including file first defines:
 *   lanes                         a vector of sums
 *   UNIT_TAPS, UNIT_BYTES         how much of the depth one multiply takes, and its size as an input
 *   WEIGHT_BYTES                  of one unit's weights for one vector of channels
 *   MAX_VECTORS, MAX_SUMS         a tile's most vectors of channels, and its most accumulators */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

/* Six sums of one vector cannot hide the latency of a fused multiply-add. Its arithmetic says so with
 * HAS_TALL_TILES. */
#if (SIMD_REGISTERS == 32 && HAS_MASKS) || defined(HAS_TALL_TILES)
enum { MAX_PIXELS = 12 };
#else
enum { MAX_PIXELS = SIMD_REGISTERS == 32 ? 8 : 6 };
#endif

INLINE size_t tile_pixels(size_t vectors) { return min_size(MAX_SUMS / vectors, MAX_PIXELS); }

enum { USUAL_VECTORS = MAX_VECTORS / 2 * 2 };

/* The vectors of the group that starts at `channel`. Where three is the most, groups have two, and three only
 * to avoid a last group of one. Threads split the channels at multiples of a step, which no group crosses. */
INLINE size_t vectors_from(size_t channel, size_t end) {
  const size_t left = divide_up(
      min_size(end - channel, KERN_POINTWISE_CHANNEL_STEP - channel % KERN_POINTWISE_CHANNEL_STEP), LANES);
  return left <= MAX_VECTORS ? left : USUAL_VECTORS;
}
INLINE size_t next_group(size_t channel, size_t end) { return channel + vectors_from(channel, end) * LANES; }
INLINE size_t channels_from(size_t channel, size_t end) {
  return min_size(next_group(channel, end), end) - channel;
}

/* The first channel of a vector, in a group that gives floats. Without masks, a last vector that would be
 * short overlaps the one before. */
INLINE size_t vector_start(size_t v, size_t vectors, size_t channels) {
  return !HAS_MASKS && v > 0 && v + 1 == vectors ? channels - LANES : v * LANES;
}

/* Pointers are to the next pixel, and computing a tile moves them on. Steps are in bytes. */
typedef struct {
  const char *input;
  size_t input_step;
  size_t rows, input_row_step, output_row_step, residual_row_step; /* the run is repeated on several rows */
  size_t runs, run_step, units; /* a pixel's inputs are `runs` stretches of `units` each */
  const char *header, *weights;
  uintptr_t upcoming, upcoming_end; /* weights to prefetch */
  size_t upcoming_gap;              /* bytes to skip after each piece of them */
  const int32_t *pixel_terms;       /* NULL, or for each pixel a number that its sums need */
  const lanes *channel_terms;       /* for an arithmetic that has those too */
  /* A depth too large for the stack is done in parts, and the sums wait in `partial` between them. */
  lanes *partial;
  lanes *spare; /* room for a tile, for the arithmetic to use */

  const kern_shape *shape;
  kern_activation activation;
  const float *slopes;
  size_t residual_channels;
  size_t first_channel, channels;
  char *output;
  const char *residual;
  size_t output_step, residual_step;
  size_t output_ahead;          /* bytes to the output that is worth prefetching, or 0 */
  const kern_row_scale *scales; /* of inputs that are integers, under outputs that are floats */
  size_t scale_step;

  bool is_indirect;       /* `input` then holds a pointer for each run, and `run_step` is unused */
  bool resumes, suspends; /* whether there is a part of the depth before this one, and one after */
  bool residual_first;
} job;

typedef lanes tile_sums[MAX_PIXELS][MAX_VECTORS];

/* The bias, or what the parts of the depth before this one left. */
INLINE void load_sums(const job *j, tile_sums sums, size_t pixels, size_t vectors) {
  if (__builtin_expect(j->resumes, 0)) {
    UNROLLED (v, vectors)
      UNROLLED (p, pixels) sums[p][v] = j->partial[p * MAX_VECTORS + v];
  } else {
    UNROLLED (v, vectors) {
      const lanes bias = ((const lanes *)j->header)[v];
      UNROLLED (p, pixels) sums[p][v] = bias;
    }
  }
}

/* A tile of up to so many pixels has a register for the address of each. */
enum { MOST_INDIRECT_PIXELS = 8 };

/* x86 can add one register to another within an address, also doubled. A small tile uses that to move all its
 * pixels on at once, and a large one to reach three pixels from each base. */
typedef struct {
  const char *bases[MAX_PIXELS];
  size_t step, offset;
  bool spreads;
} tile_inputs;

INLINE size_t pixels_per_base(size_t pixels) { return pixels > MOST_INDIRECT_PIXELS ? 3 : 1; }

INLINE const char *input_of(const tile_inputs *in, size_t pixel, size_t pixels) {
  const size_t shared = pixels_per_base(pixels);
  return in->bases[pixel / shared] + pixel % shared * in->step + in->offset;
}

#ifndef CAN_SPREAD
#  define CAN_SPREAD false
#endif

/* A tile of one vector needs a load for each multiply, and so waits for its loads. Where shuffles are spare,
 * every third pixel loads its next four units at once, and spreads each with a shuffle. An arithmetic that
 * does so defines CAN_SPREAD. */
INLINE bool spreads_units(size_t pixels, size_t vectors) {
  return CAN_SPREAD && SIMD_BYTES == 64 && vectors == 1 && pixels >= MOST_INDIRECT_PIXELS &&
         this_machine()->traits & KERN_TRAIT_SPARE_SHUFFLES;
}
INLINE bool is_spread(size_t pixel) { return pixel % 3 == 1; }

INLINE lanes spread_unit(const char *four, size_t unit) {
#if SIMD_BYTES == 64 && !defined(SIMD_COMPACT)
  const vf32 x = _mm512_broadcast_f32x4(_mm_loadu_ps((const float *)four));
  return (lanes)(unit == 0   ? _mm512_permute_ps(x, 0x00)
                 : unit == 1 ? _mm512_permute_ps(x, 0x55)
                 : unit == 2 ? _mm512_permute_ps(x, 0xAA)
                             : _mm512_permute_ps(x, 0xFF));
#else
  int32_t x = 0;
  memcpy(&x, four + unit * sizeof x, sizeof x);
  return (lanes)((lane_mask){0} + x);
#endif
}

/* Most arithmetics keep a tile's sums in the order of its pixels and channels. Any other defines
 * REARRANGES_SUMS, and these two, which go to its own order and back. */
#ifndef REARRANGES_SUMS
INLINE void arrange_sums(tile_sums sums, size_t pixels, size_t vectors) {
  (void)sums, (void)pixels, (void)vectors;
}
INLINE void end_sums(tile_sums sums, size_t pixels, size_t vectors) {
  (void)sums, (void)pixels, (void)vectors;
}
#endif
