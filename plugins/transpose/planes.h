/* Transposes a matrix. Zipping the first half of some vectors with the second, once for each doubling in the
 * number of their rows, transposes the matrix that each of their pieces holds. A side that does not end on a
 * whole block ends on one that overlaps.
 *
 *   for each tile that fits L1, for each block in it: load, zip, store */
#pragma once

#include "simd/pieces.h"

/* Steps are in bytes. */
typedef struct {
  const char *from;
  char *to;
  size_t rows, columns, from_step, to_step;
} transposition;

enum { MOST_ZIPPED = 16 };

INLINE size_t doublings_in(size_t power_of_two) { return (size_t)__builtin_ctz((unsigned)power_of_two); }

INLINE void zip_all(vf32 v[MOST_ZIPPED], size_t count, size_t times, size_t size, bool undoes) {
  UNROLLED (time, times) {
    vf32 next[MOST_ZIPPED];
    UNROLLED (i, count)
      next[i] = undoes ? unzip(v[i % (count / 2) * 2], v[i % (count / 2) * 2 + 1], i / (count / 2), size)
                       : zip(v[i / 2], v[i / 2 + count / 2], i % 2, size);
    UNROLLED (i, count) v[i] = next[i];
  }
}

/* A square for each piece. In a tall block the squares lie under each other, and otherwise side by side. */
INLINE void transpose_block(const transposition *p, size_t row, size_t column, size_t size, bool is_tall) {
  const size_t side = PIECE / size;
  const char *from = p->from + row * p->from_step + column * size;
  char *to = p->to + column * p->to_step + row * size;
  vf32 v[MOST_ZIPPED];
  UNROLLED (i, side) {
    v[i] = is_tall ? load_pieces(from, side * p->from_step) : load_first(from, SIMD_BYTES);
    from += p->from_step;
    OPAQUE(from);
  }
  zip_all(v, side, doublings_in(side), size, false);
  UNROLLED (i, side) {
    if (is_tall)
      store_first(to, SIMD_BYTES, v[i]);
    else
      store_pieces(to, side * p->to_step, v[i]);
    to += p->to_step;
    OPAQUE(to);
  }
}

/* Lines that lie far apart often share their cache sets, so the inner loop uses up each while it is there. */
INLINE void transpose_in_blocks(transposition p, size_t size, bool is_tall) {
  const size_t tile = size == 1 ? 128 : 64;
  const size_t height = (is_tall ? SIMD_BYTES : PIECE) / size, width = (is_tall ? PIECE : SIMD_BYTES) / size;
  for (size_t top = 0; top < p.rows; top += tile)
    for (size_t left = 0; left < p.columns; left += tile) {
      const size_t bottom = min_size(top + tile, p.rows), right = min_size(left + tile, p.columns);
      for (size_t row = top, column = left; row < bottom && column < right;) {
        transpose_block(&p, min_size(row, p.rows - height), min_size(column, p.columns - width), size,
                        is_tall);
        if (is_tall && (row += height) >= bottom) row = top, column += width;
        if (!is_tall && (column += width) >= right) column = left, row += height;
      }
    }
}

/* Between a few planes and dense pixels of `few` channels. Each piece takes two pieces' worth of pixels. */
INLINE void transpose_few(transposition p, size_t few, size_t size, bool to_pixels) {
  const size_t each = 2 * PIECE / size, block = each * PIECES, pixels = to_pixels ? p.columns : p.rows;
  for (size_t i = 0; i < divide_up(pixels, block); i++) {
    const size_t first = bundle_start(i, block, pixels) * size;
    vf32 v[MOST_ZIPPED];
    UNROLLED (k, 2 * few)
      v[k] = to_pixels ? load_pieces(p.from + k / 2 * p.from_step + first + k % 2 * PIECE, 2 * PIECE)
                       : load_pieces(p.from + first * few + k * PIECE, 2 * few * PIECE);
    if (to_pixels && few != 3)
      zip_all(v, 2 * few, doublings_in(few), size, false);
    else
      zip_all(v, 2 * few, doublings_in(each), size, to_pixels);
    UNROLLED (k, 2 * few)
      if (to_pixels)
        store_pieces(p.to + first * few + k * PIECE, 2 * few * PIECE, v[k]);
      else
        store_pieces(p.to + k / 2 * p.to_step + first + k % 2 * PIECE, 2 * PIECE, v[k]);
  }
}

INLINE void transpose_elements(transposition p, size_t size) {
  const bool along_rows = p.columns >= p.rows;
  const size_t lines = along_rows ? p.rows : p.columns, length = along_rows ? p.columns : p.rows;
  const size_t from_step = along_rows ? size : p.from_step, to_step = along_rows ? p.to_step : size;
  for (size_t line = 0; line < lines; line++) {
    const char *from = p.from + line * (along_rows ? p.from_step : size);
    char *to = p.to + line * (along_rows ? size : p.to_step);
    for (size_t i = 0; i < length; i++) memcpy(to + i * to_step, from + i * from_step, size);
  }
}

INLINE void transpose_plane(transposition p, size_t size) {
  const size_t side = PIECE / size, whole = SIMD_BYTES / size;
  const bool fits_tall = p.rows >= whole && p.columns >= side,
             fits_wide = p.columns >= whole && p.rows >= side;
  if (fits_tall && (!fits_wide || p.to_step >= p.from_step || p.from_step < 1024))
    transpose_in_blocks(p, size, true);
  else if (fits_wide)
    transpose_in_blocks(p, size, false);
  else
    transpose_elements(p, size);
}
