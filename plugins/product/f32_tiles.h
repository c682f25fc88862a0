/* The tiles of all kernels that sum floats in order and finish them at once. A group's header is its bias. */
#pragma once

#include "product/f32.h"

/* This builds on the arithmetic. */
#include "product/float_outputs.h"

NOINLINE void start_short_group(const job *j, size_t pixels) {
  for (size_t p = 0; p < pixels; p++)
    j->partial[p * MAX_VECTORS] = f_add(
        *(const vf32 *)j->header, load_vector(j->residual + p * j->residual_step, 0, 1, last_of(j, 1, true)));
}

/* Pointwise adds its residual before the products. */
INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  prepare_residual(j, sums, pixels, vectors);
  if (__builtin_expect(!j->residual_first, 1) || j->resumes) return;
  if (finishes_in_registers(j, vectors)) {
    add_pixels(j->residual, j->residual_step, sums, pixels, vectors, last_of(j, vectors, HAS_MASKS));
  } else {
    start_short_group(j, pixels);
    UNROLLED (p, pixels) sums[p][0] = j->partial[p * MAX_VECTORS];
  }
  j->residual += pixels * j->residual_step;
}

INLINE void finish_tile(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  finish_floats(j, sums, 0, pixels, vectors, last_of(j, vectors, HAS_MASKS));
}

/* Only a lone short vector comes here. */
NOINLINE void finish_from_memory(job *j, const lanes *from, size_t pixels, size_t vectors) {
  (void)vectors;
  for (size_t p = 0; p < pixels; p++) {
    tile_sums sums;
    sums[0][0] = from[p * MAX_VECTORS];
    finish_floats(j, sums, p, 1, 1, last_of(j, 1, true));
  }
}

#define SHARED_TILES f32_tiles
#include "product/tiles.h"
