/* The tiles of all kernels that multiply 16-bit integers and give floats or sums. */
#pragma once

#include "simd/integer.h"

enum { WEIGHT_BYTES = SIMD_BYTES };

#if defined(SIMD_X86) && SIMD_BYTES == 32 && !HAS_DOT_PRODUCT
#  define PAIRS_TERMS
#  include "product/paired_terms.h"
#endif
#include "product/pairs.h"

/* This builds on the arithmetic. */
#include "product/integer_outputs.h"

/* Each part of the depth has its own channel terms. The pixel terms are of all parts, and come with the last.
 */
INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  prepare_residual(j, sums, pixels, vectors);
#ifdef PAIRS_TERMS
  if (j->pixel_terms == NULL) return;
  UNROLLED (v, vectors)
    UNROLLED (p, pixels) sums[p][v] = (vi32)((vu32)sums[p][v] - (vu32)j->channel_terms[v]);
  if (j->suspends) return;
  UNROLLED (p, pixels)
    UNROLLED (v, vectors) sums[p][v] = (vi32)((vu32)sums[p][v] - (uint32_t)j->pixel_terms[p]);
  j->pixel_terms += pixels;
#endif
}

#define SHARED_TILES int16_tiles
#include "product/tiles.h"

/* This builds on the tiles. */
#include "product/call.h"

enum { STASHES_ROWS = true };

/* For take_rows, once the stash has them. */
INLINE void use_stashed_rows(product_call *p, size_t count, row_stash *stash) {
  p->input = stash->rows;
  p->job.input_step = stash->pitch;
#ifdef PAIRS_TERMS
  for (size_t i = 0; i < count; i++) stash->sums[i] = row_term_of(stash->rows + i * stash->pitch, p->units);
  p->sums = stash->sums;
#endif
  (void)count;
}
