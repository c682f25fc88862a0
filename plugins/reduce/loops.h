/* What the REDUCE kernels share. Vectors hold any element.
 *
 * If the elements are neighbours, they go along rows:
 *
 *   for each four rows: bring each down to a vector, and then those vectors to a lane each
 *
 * Otherwise they go down columns, and read memory in order:
 *
 *   for each row, for each chunk of columns, for each run of elements, for each vector of the chunk
 *
 * A part of a vector is slow to load on most ISAs. Where the input is dense, a whole one is loaded instead,
 * and its other lanes are dropped. */
#pragma once

#include "kernel.h"
#include "simd/across_lanes.h"

/* The end of the stretch from `x` that has no gaps, in a row of the input. */
INLINE const char *dense_end(const kern_reduce_args *args, const char *x, size_t size) {
  const size_t row = args->count * args->input_stride;
  if (args->length < args->input_stride) return x;
  return args->input_row_stride == row ? (const char *)args->input + args->rows * row * size : x + row * size;
}

/* The bytes of a row that do not fill a vector. They are the last of a vector that overlaps the one before,
 * or in a short row the first. */
typedef struct {
  size_t whole, rest, offset;
  lane_mask kept;
} row_tail;

INLINE row_tail tail_of(size_t bytes) {
  row_tail t = {bytes / SIMD_BYTES, bytes % SIMD_BYTES, bytes - min_size(bytes, SIMD_BYTES), {0}};
  memset((char *)&t.kept + (t.whole ? SIMD_BYTES - t.rest : 0), 0xFF, t.rest);
  return t;
}

INLINE vf32 load_tail(const row_tail *t, const char *x, const char *end, vf32 neutral) {
  const bool is_safe = t->whole || end - x >= SIMD_BYTES;
  return f_select(t->kept, is_safe ? load_first(x + t->offset, SIMD_BYTES) : load_first(x, t->rest), neutral);
}
