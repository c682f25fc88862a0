/* Transforms and packs the weights. The including file defines:
 *   load_weights(shape, from, count)                 up to CHUNK of the given weights as `values`, then zeros
 *   in_weight_order(values)                          from a unit in each lane to what the multiply takes
 *   transform_weights(taps, points, side)            along one axis
 *   pack_header(shape, constants, channel, count, header) */
#pragma once

#include "transpose/planes.h"
#include "winograd/squares.h"

/* For each tap, a vector of output channels for each unit of a chunk of the depth. */
typedef values chunk_taps[TAPS * TAPS][LANES];

/* Of the `count` output channels from `channel`, and the chunk from input `first`. */
NOINLINE void gather_taps(const kern_shape *s, const element *weights, size_t channel, size_t count,
                          size_t first, chunk_taps taps) {
  const size_t depth = s->input_channels, length = min_size(depth - first, CHUNK);
  values rows[LANES] = {{0}};
  for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
    for (size_t lane = 0; lane < count; lane++)
      rows[lane] = load_weights(s, weights + ((channel + lane) * TAPS * TAPS + tap) * depth + first, length);
    const transposition square = {(const char *)rows, (char *)taps[tap], LANES, LANES,
                                  SIMD_BYTES,         SIMD_BYTES};
    UNROLLED (piece, PIECES) transpose_block(&square, 0, piece * PIECE / UNIT_BYTES, UNIT_BYTES, true);
  }
}

INLINE void pack_unit(chunk_taps taps, size_t unit, char *to, size_t point_step, size_t side) {
  values rows[TAPS][MOST_REACH];
  for (size_t y = 0; y < TAPS; y++) {
    values given[TAPS];
    UNROLLED (x, TAPS) given[x] = in_weight_order(taps[y * TAPS + x][unit]);
    transform_weights(given, rows[y], side);
  }
  for (size_t x = 0; x < reach_of(side); x++) {
    values column[MOST_REACH];
    transform_weights((values[TAPS]){rows[0][x], rows[1][x], rows[2][x]}, column, side);
    UNROLLED (y, reach_of(side)) *(values *)(to + (y * reach_of(side) + x) * point_step) = column[y];
  }
}

INLINE void pack_weights(const kern_shape *s, const kern_constants *constants, char *packed, size_t side) {
  const size_t channels = s->output_channels, units = units_of(products_of(s, side));
  chunk_taps taps;
  for (size_t first = 0; first < channels; first = next_group(first, channels)) {
    const size_t vectors = vectors_from(first, channels), unit_step = vectors * WEIGHT_BYTES;
    char *group = packed + first / LANES * vector_size(products_of(s, side)),
         *weights = group + vectors * header_size(s);
    for (size_t unit = 0; unit < units; unit += LANES)
      for (size_t v = 0; v < vectors; v++) {
        const size_t channel = first + v * LANES, count = min_size(channels - channel, LANES);
        if (unit == 0) pack_header(s, constants, channel, count, group + v * header_size(s));
        gather_taps(s, constants->weights, channel, count, unit * UNIT_TAPS, taps);
        for (size_t i = 0; i < min_size(units - unit, LANES); i++)
          pack_unit(taps, i, weights + (unit + i) * unit_step + v * WEIGHT_BYTES, units * unit_step, side);
      }
  }
}
