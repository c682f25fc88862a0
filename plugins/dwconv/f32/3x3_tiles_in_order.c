/* f32 3x3 in register tiles, for the Cortex-A53 and A55, which stall on any result that is not ready. Inputs
 * are loaded a whole row ahead of their use, and neighbouring multiply-adds never share an accumulator. The
 * build has the compiler order the rest for those cores. 3x3_tile_loops.h has the loops; a bundle is one
 * vector. */
#include "dwconv/f32/3x3_tile_loops.h"

enum { MAX_WIDTH = 2 * MAX_COLUMNS + 1 };

/* Padding is loaded as zeros, so that the multiply-adds have no branches among them. */
INLINE void load_row(vf32 *pixels, patch input, size_t r, size_t width, bool is_padding, edges e) {
  pixel_cursor row = {input.origin + r * input.row_step, input.pixel_step};
  UNROLLED (q, width) {
    const float *pixel = pixel_at(&row, q);
    pixels[q] = is_padding || (q == 0 && e.left) || (q == width - 1 && e.right) ? f_splat(0) : f_load(pixel);
  }
}

INLINE void accumulate(tile_sums sums, patch input, const vf32 *weights, tile t, size_t stride, edges e) {
  const size_t height = patch_side(t.rows, stride), width = patch_side(t.columns, stride);
  const size_t ahead = SIMD_REGISTERS == 32; /* 16 registers hold only one row */
  vf32 pixels[2][MAX_WIDTH], w[9];
  if (ahead) load_row(pixels[0], input, 0, width, e.top, e);
  UNROLLED (r, height) {
    const size_t next = r + ahead;
    UNROLLED (kx, 3)
      if (r < 3) w[3 * r + kx] = weights[1 + 3 * r + kx];
    if (next < height)
      load_row(pixels[next % 2], input, next, width, (next == 0 && e.top) || (next == height - 1 && e.bottom),
               e);
    UNROLLED (kx, 3)
      UNROLLED (i, t.rows)
        UNROLLED (j, t.columns)
          if (r - i * stride < 3)
            sums[i][j][0] =
                f_madd(sums[i][j][0], pixels[r % 2][j * stride + kx], w[(r - i * stride) * 3 + kx]);
  }
}

#if SIMD_REGISTERS == 32
TILED_FUNCTIONS(in_order, false, 1, 2, 4, 2, 3)
#else
TILED_FUNCTIONS(in_order, false, 1, 1, 4, 1, 4)
#endif

F32_KERNEL(dwconv_f32_3x3_in_order, RANK_SPECIAL, in_order, in_order_view,
           .flags = SIMD_ARITHMETIC | KERN_KERNEL_IN_ORDER);
