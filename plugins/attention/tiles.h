/* The two products of a bundle, in floats. Each multiplies its lines by numbers that it broadcasts from a
 * stashed block, so neither keys nor values are transposed. */
#pragma once

#include "attention/bundles.h"

/* A value's depth is taken in tiles of both sizes, which add up to any even number from the smaller on. */
enum { TILE_LINES = 6, SMALL_TILE_LINES = 4 };

INLINE size_t padded_depth(size_t depth) { return max_size(depth + depth % 2, SMALL_TILE_LINES); }
INLINE size_t next_tile_lines(size_t left) {
  return left == SMALL_TILE_LINES || left == 2 * (size_t)SMALL_TILE_LINES ? SMALL_TILE_LINES : TILE_LINES;
}

/* Some keys or values. The rows after the last, as far as a tile reaches, are zeros. */
typedef struct {
  float *rows;
  size_t pitch, depth;
} stashed_rows;

typedef vf32 tile[TILE_LINES][BUNDLE_VECTORS];

/* sums[i] gets the sum over k of x[i * line_step + k * term_step] * terms[k]. */
INLINE void multiply_tile(tile sums, const float *x, size_t line_step, size_t term_step, line *terms,
                          size_t count, size_t lines, size_t vectors) {
  const float *starts[TILE_LINES];
  UNROLLED (i, lines) {
    starts[i] = x + i * line_step;
    if (!__builtin_constant_p(line_step)) OPAQUE(starts[i]);
    UNROLLED (v, vectors) sums[i][v] = f_splat(0);
  }
  _Pragma("GCC unroll 2") for (size_t k = 0; k < count; k++) {
    vf32 term[BUNDLE_VECTORS];
    UNROLLED (v, vectors) {
      term[v] = terms[k][v];
      IN_REGISTER(term[v]);
    }
    UNROLLED (i, lines) {
      const vf32 number = f_splat(starts[i][k * term_step]);
      UNROLLED (v, vectors) sums[i][v] = f_madd(sums[i][v], number, term[v]);
    }
  }
}

INLINE void score_tiles(const bundle *b, stashed_rows keys, size_t count, line *scores, size_t vectors) {
  for (size_t first = 0; first < count; first += TILE_LINES) {
    tile sums;
    multiply_tile(sums, keys.rows + first * keys.pitch, keys.pitch, 1, b->query_lines, keys.depth, TILE_LINES,
                  vectors);
    UNROLLED (i, TILE_LINES)
      UNROLLED (v, vectors) scores[first + i][v] = f_mul(sums[i][v], f_splat(b->scale));
  }
}

NOINLINE void score_in_floats(const bundle *b, stashed_rows keys, size_t count, line *scores) {
  WITH_CONSTANT(vectors, b->vectors, BUNDLE_VECTORS, score_tiles(b, keys, count, scores, vectors));
}

INLINE void add_value_tile(line *to, const float *values, size_t pitch, size_t count, line *weights,
                           const line kept, size_t lines, size_t vectors) {
  tile sums;
  multiply_tile(sums, values, 1, pitch, weights, count, lines, vectors);
  UNROLLED (v, vectors)
    UNROLLED (i, lines) to[i][v] = f_madd(sums[i][v], to[i][v], kept[v]);
}

INLINE void add_value_tiles(const bundle *b, stashed_rows values, size_t count, line *weights,
                            const line kept, size_t vectors) {
  for (size_t at = 0, end = padded_depth(values.depth); at < end; at += next_tile_lines(end - at))
    if (next_tile_lines(end - at) == TILE_LINES)
      add_value_tile(b->sums + at, values.rows + at, values.pitch, count, weights, kept, TILE_LINES, vectors);
    else
      add_value_tile(b->sums + at, values.rows + at, values.pitch, count, weights, kept, SMALL_TILE_LINES,
                     vectors);
}

/* The sums so far are first multiplied by `kept`. */
NOINLINE void add_values_in_floats(const bundle *b, stashed_rows values, size_t count, line *weights,
                                   const line kept) {
  WITH_CONSTANT(vectors, b->vectors, BUNDLE_VECTORS,
                add_value_tiles(b, values, count, weights, kept, vectors));
}
