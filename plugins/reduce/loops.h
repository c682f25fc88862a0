/* What the REDUCE kernels share. Vectors hold any element.
 *
 *   along rows, if the elements are neighbours:  for each four rows: bring each down to a vector, then all
 * four vectors to a lane each else down columns, reading memory in order:  for each row, for each chunk of
 * columns, for each run of elements, for each vector of the chunk
 *
 * A part of a vector is slow to load on most ISAs. Where the input is dense, a whole one is loaded instead,
 * and its other lanes are dropped. */
#pragma once

#include "kernel.h"
#include "simd/pieces.h"

typedef vf32 combiner(kern_function function, vf32 a, vf32 b);

/* Lane i of the result combines the 32-bit lanes of vector i. */
INLINE vf32 combine_four(combiner *combine, kern_function function, const vf32 v[4]) {
  vf32 pairs[2];
  UNROLLED (i, 2)
    pairs[i] = combine(function, zip(v[2 * i], v[2 * i + 1], 0, 4), zip(v[2 * i], v[2 * i + 1], 1, 4));
  vf32 four = combine(function, zip(pairs[0], pairs[1], 0, 8), zip(pairs[0], pairs[1], 1, 8));
  if (PIECES > 1) four = combine(function, four, swap_pieces(four, 1));
  if (PIECES > 2) four = combine(function, four, swap_pieces(four, 2));
  return four;
}

INLINE vf32 add_lanes(kern_function function, vf32 a, vf32 b) { return (void)function, f_add(a, b); }
INLINE vf32 sums_of_four(const vf32 v[4]) { return combine_four(add_lanes, KERN_FUNCTION_ADD, v); }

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
