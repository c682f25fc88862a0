/* The products of an f32 3x3 tile, for cores that reorder instructions: each input is loaded once for a tile,
 * and used at once. 3x3_tile_loops.h has the loops. */
#pragma once

#include "dwconv/f32/3x3_tile_loops.h"

/* Adds vector `v` of input row `r` to output rows `first` up to `end`. */
INLINE void add_row(tile_sums sums, pixel_cursor input, const vf32 *weights, size_t r, size_t v, size_t first,
                    size_t end, tile t, size_t stride, edges e) {
  const size_t width = patch_side(t.columns, stride);
  vf32 w[MAX_ROWS][3] = {{{0}}};
  UNROLLED (i, t.rows)
    UNROLLED (kx, 3)
      if (i >= first && i < end && r - i * stride < 3) {
        w[i][kx] = weights[(1 + (r - i * stride) * 3 + kx) * t.vectors + v];
        IN_REGISTER(w[i][kx]);
      }
  UNROLLED (q, width) {
    const float *pixel = pixel_at(&input, q);
    if ((q == 0 && e.left) || (q == width - 1 && e.right)) continue;
    vf32 x = f_load(pixel + v * LANES);
    if (stride == 1 || q % 2 == 0) IN_REGISTER(x);
    UNROLLED (i, t.rows)
      UNROLLED (j, t.columns)
        if (i >= first && i < end && r - i * stride < 3 && q - j * stride < 3)
          sums[i][j][v] = f_madd(sums[i][j][v], x, w[i][q - j * stride]);
  }
}

INLINE void accumulate(tile_sums sums, patch input, const vf32 *weights, tile t, size_t stride, edges e) {
  const size_t height = patch_side(t.rows, stride);
  /* With registers to spare, one load of an input serves every output row. */
  const bool shares_rows = t.rows * t.columns * t.vectors + 3 * min_size(t.rows, 4 - stride) < SIMD_REGISTERS;
  const size_t passes = shares_rows ? 1 : t.rows;
  UNROLLED (r, height) {
    if (t.vectors > 1 || !shares_rows) OPAQUE(weights); /* load them again rather than spill them */
    if (!(r == 0 && e.top) && !(r == height - 1 && e.bottom))
      UNROLLED (v, t.vectors)
        UNROLLED (i, passes)
          add_row(sums, (pixel_cursor){input.origin, input.pixel_step}, weights, r, v, i,
                  shares_rows ? t.rows : i + 1, t, stride, e);
    input.origin += input.row_step;
    OPAQUE(input.origin);
  }
}
