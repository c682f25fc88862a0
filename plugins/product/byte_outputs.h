/* Ends a tile of integer sums as bytes, for a kernel that otherwise gives floats. So the vectors lie as they
 * do for floats, and are scaled by floats: the shape must have KERN_ROUNDING_FLOAT, and no large scales. */
#pragma once

#include "product/job.h"
#include "simd/integer.h"

/* Four vectors of sums make one of bytes, so it takes several pixels at once. */
INLINE void finish_bytes(job *j, tile_sums sums, const vf32 *scales, size_t pixels, size_t vectors,
                         size_t vector_channels) {
  const size_t count = pixels * vectors, last = vector_start(vectors - 1, vectors, j->channels);
  q_words words[MAX_PIXELS];
  vu8 bytes[MAX_PIXELS];
  UNROLLED_UP_TO (i, divide_up(count, 4), MAX_PIXELS) {
    vi32 y[4];
    UNROLLED (slot, 4) {
      const size_t at = min_size(4 * i + slot, count - 1);
      y[slot] = q_rescale(sums[at / vectors][at % vectors], q_scale_at(scales, at % vectors, sizeof *scales),
                          KERN_ROUNDING_FLOAT, false);
    }
    words[i] = q_to_words(y);
  }
  q_words_to_bytes(words, divide_up(count, 4), MAX_PIXELS, j->shape, bytes);
  UNROLLED_UP_TO (i, divide_up(count, 4), MAX_PIXELS) bytes[i] = q_in_order(bytes[i]);
  char *output = j->output;
  const size_t step = j->output_step;
  UNROLLED (p, pixels) {
    const char *pixel = (const char *)bytes + p * vectors * LANES;
    if (vectors > 1 && last == (vectors - 1) * LANES)
      memcpy(output, pixel, vectors * LANES);
    else
      UNROLLED (v, vectors)
        memcpy(output + (v + 1 < vectors ? v * LANES : last), pixel + v * LANES, vector_channels);
    output += step;
    OPAQUE(output);
  }
  j->output = output;
}
