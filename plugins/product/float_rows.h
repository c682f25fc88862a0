/* For loops.h: rows of floats, which the tiles of floats read in place. */
#pragma once

#include "product/f32_tiles.h"

/* This builds on the tiles. */
#include "product/call.h"

enum { HEADER_VECTORS = 1, STASHES_ROWS = false };

INLINE void take_rows(product_call *p, size_t count, row_stash *stash) {
  (void)count, (void)stash;
  p->input = (const char *)((const float *)p->args->input + p->row * p->args->input_stride);
  p->job.input_step = p->args->input_stride * sizeof(float);
}
