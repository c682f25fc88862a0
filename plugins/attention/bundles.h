/* Many queries go along the vectors, a lane each. A bundle is as many as one tile takes. Its queries, scores
 * and sums are lists of lines, each with an element for all its queries. This moves rows into lanes and back.
 */
#pragma once

#include "attention/queries.h"
#include "transpose/planes.h"

enum {
  BUNDLE_VECTORS = SIMD_REGISTERS == 32   ? 4
                   : SIMD_REGISTERS == 16 ? 2
                                          : 1,
  BUNDLE = BUNDLE_VECTORS * LANES
};
enum { SQUARE_SIDE = PIECE / sizeof(float) };

typedef vf32 line[BUNDLE_VECTORS];

typedef struct {
  running_softmax softmax[BUNDLE_VECTORS];
  const query *queries;
  size_t vectors;
  key_span some, all; /* the keys that count for some of its queries, and for all */
  line *query_lines, *sums;
  float scale;
} bundle;

INLINE void find_rows(const bundle *b, size_t v, const kern_by_query *list, size_t first,
                      float *rows[LANES]) {
  for (size_t lane = 0; lane < LANES; lane++)
    rows[lane] = floats_of(list, b->queries[v * LANES + lane]) + first;
}

/* Adds those elements of each query's row to the lines. */
NOINLINE void add_rows_to_lines(const bundle *b, const kern_by_query *list, key_span elements, line *lines) {
  const size_t count = elements.end - elements.begin, whole = count / SQUARE_SIDE * SQUARE_SIDE;
  for (size_t v = 0; v < b->vectors; v++) {
    float *rows[LANES];
    find_rows(b, v, list, elements.begin, rows);
    for (size_t at = 0; at < whole; at += SQUARE_SIDE) {
      vf32 square[MOST_ZIPPED];
      UNROLLED (i, SQUARE_SIDE) {
        const char *pieces[PIECES];
        UNROLLED (piece, PIECES) pieces[piece] = (const char *)(rows[piece * SQUARE_SIDE + i] + at);
        square[i] = gather_pieces(pieces);
      }
      zip_all(square, SQUARE_SIDE, doublings_in(SQUARE_SIDE), sizeof(float), false);
      UNROLLED (i, SQUARE_SIDE) lines[at + i][v] = f_add(lines[at + i][v], square[i]);
    }
    for (size_t at = whole; at < count; at++)
      for (size_t lane = 0; lane < LANES; lane++) ((float *)&lines[at][v])[lane] += rows[lane][at];
  }
}

NOINLINE void write_lines_to_rows(const bundle *b, line *lines, const kern_by_query *list,
                                  key_span elements) {
  const size_t count = elements.end - elements.begin, whole = count / SQUARE_SIDE * SQUARE_SIDE;
  for (size_t v = 0; v < b->vectors; v++) {
    float *rows[LANES];
    find_rows(b, v, list, elements.begin, rows);
    for (size_t at = 0; at < whole; at += SQUARE_SIDE) {
      vf32 square[MOST_ZIPPED];
      UNROLLED (i, SQUARE_SIDE) square[i] = lines[at + i][v];
      zip_all(square, SQUARE_SIDE, doublings_in(SQUARE_SIDE), sizeof(float), false);
      UNROLLED (i, SQUARE_SIDE) {
        char *pieces[PIECES];
        UNROLLED (piece, PIECES) pieces[piece] = (char *)(rows[piece * SQUARE_SIDE + i] + at);
        scatter_pieces(pieces, square[i]);
      }
    }
    for (size_t at = whole; at < count; at++)
      for (size_t lane = 0; lane < LANES; lane++) rows[lane][at] = ((const float *)&lines[at][v])[lane];
  }
}
