/* How many pixels, or rows, all groups of outputs visit before the next ones, and what is fetched meanwhile.
 */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

enum { PIXEL_GRAIN = SIMD_BYTES == 64 ? 24 : 12 }; /* a whole number of most tiles */

INLINE bool are_small_weights(size_t channels, size_t vector_bytes, const kern_machine *m) {
  return divide_up(channels, LANES) * vector_bytes <= m->l1d_bytes * 2;
}

/* Small weights stay in L1 beside a block's inputs. Large ones are read again for each block, so blocks are
 * then as large as L2 allows. The fractions were measured on Zen 3 and Emerald Rapids. */
INLINE size_t most_block_pixels(bool has_small_weights, size_t pixel_bytes, size_t room) {
  const kern_machine *m = this_machine();
  const size_t bytes = min_size(room, has_small_weights ? m->l1d_bytes / 3 : m->l2_bytes / 5 * 2);
  return max_size(bytes / pixel_bytes, PIXEL_GRAIN);
}

INLINE size_t block_pixels(bool has_small_weights, size_t pixel_bytes, size_t room, size_t pixels) {
  return even_part(pixels, most_block_pixels(has_small_weights, pixel_bytes, room), PIXEL_GRAIN / 2);
}

/* A job's output_ahead. A shallow tile would be over before its own outputs arrived. */
INLINE size_t output_ahead(size_t units, size_t output_step) {
  enum { SHALLOW_UNITS = 64, PIXELS_AHEAD = 36 };
  return units <= SHALLOW_UNITS ? PIXELS_AHEAD * output_step : 0;
}
