/* The sizes of things in Winograd's method. README.md has the words.
 *
 *   packed     for each group: the header of each of its vectors, then for each point and unit its vectors
 *   scratch    the inputs of a block, for each point and tile; then one group's sums, for each tile and point
 *
 * Beyond what product/job.h asks for, the including file defines `stashed`. */
#pragma once

#include "product/job.h"

enum {
  CHUNK = SIMD_BYTES / sizeof(stashed), /* the input channels that are transformed together */
  TILE_GRAIN = 6                        /* a whole number of most of the product's tiles */
};

/* A layer's matrix products: one for each point, from `depth` transformed inputs to the output channels. */
typedef struct {
  size_t points, depth, channels, header_bytes;
} products;

INLINE size_t units_of(products p) { return divide_up(p.depth, UNIT_TAPS); }

INLINE size_t vector_size(products p) { return p.header_bytes + p.points * units_of(p) * WEIGHT_BYTES; }
INLINE uint64_t packed_bytes(products p) { return (uint64_t)divide_up(p.channels, LANES) * vector_size(p); }

/* Where the weights of one vector of output channels lie. */
typedef struct {
  const char *first;
  size_t unit_step, point_step;
} vector_weights;

INLINE vector_weights weights_of_vector(products p, const void *packed, size_t channel) {
  size_t group = channel - channel % KERN_POINTWISE_CHANNEL_STEP;
  while (next_group(group, p.channels) <= channel) group = next_group(group, p.channels);
  const size_t vectors = vectors_from(group, p.channels), unit_step = vectors * WEIGHT_BYTES;
  return (vector_weights){(const char *)packed + group / LANES * vector_size(p) + vectors * p.header_bytes +
                              (channel - group) / LANES * WEIGHT_BYTES,
                          unit_step, units_of(p) * unit_step};
}

/* Rows that are a large power of two apart would share their L1 sets. */
INLINE size_t spread_out(size_t bytes) { return bytes + (bytes % 1024 ? 0 : CACHE_LINE); }
INLINE size_t input_pitch(products p) { return spread_out(divide_up(p.depth, CHUNK) * SIMD_BYTES); }
/* An odd number of cache lines, since a transform writes to all points at once. */
INLINE size_t point_pitch(products p, size_t tiles) { return in_odd_lines(tiles * input_pitch(p)); }
INLINE size_t sums_pitch(size_t points, size_t vectors) { return spread_out(points * vectors * SIMD_BYTES); }

/* Each block reads all the weights. Blocks are small while those stay in L2 beside them, and otherwise large
 * enough for a farther cache to keep up. */
enum { MOST_TILES = 8 * TILE_GRAIN };
INLINE size_t most_tiles(products p, const kern_machine *m) {
  enum { FOR_FAR_WEIGHTS = 4 * TILE_GRAIN, FOR_NEAR_WEIGHTS = 2 * TILE_GRAIN };
  if (packed_bytes(p) <= m->l2_bytes / 2) return FOR_NEAR_WEIGHTS;
  const size_t fitting = m->l2_bytes / 2 / (p.points * input_pitch(p) + sums_pitch(p.points, MAX_VECTORS));
  return min_size(max_size(fitting / TILE_GRAIN * TILE_GRAIN, FOR_FAR_WEIGHTS), MOST_TILES);
}

INLINE size_t scratch_bytes(products p) {
  const size_t tiles = most_tiles(p, this_machine());
  return p.points * point_pitch(p, tiles) + tiles * sums_pitch(p.points, MAX_VECTORS);
}
