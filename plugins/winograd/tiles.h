/* The matrix product's tiles, as Winograd's method needs them: they start from zero, and only store their
 * sums. */
#pragma once

#include "product/job.h"

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  (void)j;
  UNROLLED (v, vectors)
    UNROLLED (p, pixels) sums[p][v] = (lanes){0};
}

INLINE bool finishes_in_registers(const job *j, size_t vectors) { return (void)j, (void)vectors, true; }

INLINE void finish_tile(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  char *output = j->output;
  const size_t step = j->output_step;
  UNROLLED (p, pixels) {
    UNROLLED (v, vectors) ((lanes *)output)[v] = sums[p][v];
    output += step;
    OPAQUE(output);
  }
  j->output = output;
}

#define HAS_PLAIN_JOBS
#include "product/tiles.h"
