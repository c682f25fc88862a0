/* The sizes of things in Winograd's method. README.md has the words.
 *
 *   packed     for each group: the header of each of its vectors, then for each point and unit its vectors
 *   scratch    the inputs of a block, for each point and tile; then one group's sums, for each tile and point
 *
 * Beyond what product/job.h asks for, the including file defines `staged` and header_size(shape). */
#pragma once

#include "product/job.h"

enum {
  TAPS = 3,
  MOST_SIDE = KERN_WINOGRAD_STEP,
  MOST_REACH = MOST_SIDE + TAPS - 1,
  CHUNK = SIMD_BYTES / sizeof(staged), /* the input channels that are transformed together */
  TILE_UNIT = 6                        /* a whole number of most of the product's tiles */
};

INLINE size_t reach_of(size_t side) { return side + TAPS - 1; }
INLINE size_t points_of(size_t side) { return reach_of(side) * reach_of(side); }
INLINE size_t units_of(const kern_shape *s) { return divide_up(s->input_channels, UNIT_TAPS); }

INLINE size_t vector_size(const kern_shape *s, size_t side) {
  return header_size(s) + points_of(side) * units_of(s) * WEIGHT_BYTES;
}
INLINE uint64_t packed_bytes(const kern_shape *s, size_t side) {
  return (uint64_t)divide_up(s->output_channels, LANES) * vector_size(s, side);
}

/* Rows that are a large power of two apart would share their L1 sets. */
INLINE size_t spread_out(size_t bytes) { return bytes + (bytes % 1024 ? 0 : CACHE_LINE); }
INLINE size_t input_pitch(const kern_shape *s) {
  return spread_out(divide_up(s->input_channels, CHUNK) * SIMD_BYTES);
}
/* An odd number of cache lines, since a transform writes to all points at once. */
INLINE size_t point_pitch(const kern_shape *s, size_t tiles) {
  return (divide_up(tiles * input_pitch(s), CACHE_LINE) | 1) * CACHE_LINE;
}
INLINE size_t sums_pitch(size_t side, size_t vectors) {
  return spread_out(points_of(side) * vectors * SIMD_BYTES);
}

/* Each block reads all the weights. Blocks are small while those stay in L2 beside them, and otherwise large
 * enough for a farther cache to keep up. */
INLINE size_t most_tiles(const kern_shape *s, size_t side, const kern_machine *m) {
  enum { ENOUGH = 8 * TILE_UNIT, FOR_FAR_WEIGHTS = 4 * TILE_UNIT, FOR_NEAR_WEIGHTS = 2 * TILE_UNIT };
  if (packed_bytes(s, side) <= m->l2_bytes / 2) return FOR_NEAR_WEIGHTS;
  const size_t fitting = m->l2_bytes / 2 / (points_of(side) * input_pitch(s) + sums_pitch(side, MAX_VECTORS));
  return min_size(max_size(fitting / TILE_UNIT * TILE_UNIT, FOR_FAR_WEIGHTS), ENOUGH);
}

INLINE size_t scratch_bytes(const kern_shape *s, size_t side) {
  const size_t tiles = most_tiles(s, side, this_machine());
  return points_of(side) * point_pitch(s, tiles) + tiles * sums_pitch(side, MAX_VECTORS);
}
