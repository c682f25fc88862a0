/* Transforms and packs the weights of lines. */
#pragma once

#include "transpose/planes.h"
#include "winograd/lines.h"

/* One tap's weights from up to LANES `inputs` to up to LANES `outputs`, as a vector of outputs for each
 * input. */
NOINLINE void gather_tap(const float *from, size_t channel_step, size_t inputs, size_t outputs,
                         vf32 tap[LANES]) {
  vf32 rows[LANES] = {{0}};
  for (size_t lane = 0; lane < outputs; lane++)
    rows[lane] = load_first(from + lane * channel_step, inputs * sizeof *from);
  const transposition square = {(const char *)rows, (char *)tap, LANES, LANES, SIMD_BYTES, SIMD_BYTES};
  UNROLLED (piece, PIECES) transpose_block(&square, 0, piece * PIECE / UNIT_BYTES, UNIT_BYTES, true);
}

INLINE void pack_units(vf32 given[MOST_TAPS][LANES], size_t units, vf32 *to, size_t unit_step,
                       size_t point_step, size_t taps) {
  for (size_t unit = 0; unit < units; unit++, to += unit_step) {
    vf32 g[MOST_TAPS], points[MOST_POINTS];
    UNROLLED (k, taps) g[k] = given[k][unit];
    transform_weights(g, points, taps);
    UNROLLED (i, points_for(taps)) to[i * point_step] = points[i];
  }
}

/* `to` is the vector's place in its group's first unit. */
static void pack_vector(const kern_shape *s, const float *weights, size_t outputs, vf32 *to, size_t vectors) {
  const lines l = lines_of(s);
  const size_t channels = s->input_channels, all_sections = l.count * l.sections;
  for (size_t i = 0; i < all_sections; i++)
    for (size_t c = 0, line = i / l.sections, section = i % l.sections; c < channels; c += LANES) {
      const size_t inputs = min_size(channels - c, LANES);
      vf32 given[MOST_TAPS][LANES];
      for (size_t k = 0, tap = first_tap(&l, section); k < l.taps; k++, tap++)
        gather_tap(weights + (l.is_vertical ? tap * l.count + line : line * l.length + tap) * channels + c,
                   l.count * l.length * channels, inputs, tap < section * l.taps ? 0 : outputs, given[k]);
      WITH_TAPS(l, pack_units(given, inputs, to + (i * channels + c) * vectors, vectors,
                              all_sections * channels * vectors, taps));
    }
}

static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t channels = s->output_channels, depth = depth_of(s);
  for (size_t first = 0; first < channels; first = next_group(first, channels)) {
    const size_t vectors = vectors_from(first, channels);
    vf32 *group = (vf32 *)((char *)packed + first / LANES * vector_size(products_of(s)));
    memcpy(group, (const float *)constants->bias + first, channels_from(first, channels) * sizeof(float));
    for (size_t v = 0, c = first; v < vectors; v++, c += LANES)
      pack_vector(s, (const float *)constants->weights + c * depth, min_size(channels - c, LANES),
                  group + vectors + v, vectors);
  }
}
