/* f32 3x3 scheduled for the Cortex-A53 and A55, which stall on any result that is not ready. The next row is
 * loaded between the multiply-adds of this one, and neighbouring multiply-adds never share a sum. */
#include "dwconv_f32_tiles.h"

enum { MAX_WIDTH = 2 * MAX_COLUMNS + 1 };

INLINE vf32 load_column(walk *row, size_t q, size_t width, bool row_is_padding, edges e) {
  const float *pixel = pixel_at(row, q);
  return row_is_padding || (q == 0 && e.left) || (q == width - 1 && e.right) ? f_splat(0) : f_load(pixel);
}

/* Nothing, loads included, moves across this. */
INLINE void pin(vf32 *sum) { __asm__ volatile("" : SIMD_REGISTER_CLASS(*sum) : : "memory"); }

INLINE void accumulate(tile_sums sums, patch input, const vf32 *weights, tile t, size_t stride, edges e) {
  const size_t height = patch_side(t.rows, stride), width = patch_side(t.columns, stride);
  vf32 pixels[2][MAX_WIDTH] = {{{0}}}, w[9];
  walk row = {input.origin, input.pixel_step};
  UNROLLED (kx, 3) w[kx] = weights[1 + kx];
  UNROLLED (q, width) pixels[0][q] = load_column(&row, q, width, e.top, e);
  UNROLLED (r, height) {
    input.origin += input.row_step;
    row = (walk){input.origin, input.pixel_step};
    size_t loaded = r + 1 < height ? 0 : width;
    UNROLLED (kx, 3) {
      UNROLLED (i, t.rows)
        UNROLLED (j, t.columns)
          if (r - i * stride < 3) {
            sums[i][j][0] =
                f_madd(sums[i][j][0], pixels[r % 2][j * stride + kx], w[(r - i * stride) * 3 + kx]);
            pin(&sums[i][j][0]);
            /* On 16 registers, loading waits for the last tap, as columns fall free. */
            if (loaded < width && (SIMD_REGISTERS == 32 || kx == 2)) {
              pixels[(r + 1) % 2][loaded] = load_column(&row, loaded, width, r + 2 == height && e.bottom, e);
              loaded++;
            }
          }
      if (r < 2) w[3 * (r + 1) + kx] = weights[1 + 3 * (r + 1) + kx];
    }
    UNROLLED (q, width)
      if (q >= loaded) pixels[(r + 1) % 2][q] = load_column(&row, q, width, r + 2 == height && e.bottom, e);
  }
}

#if SIMD_REGISTERS == 32
TILED_FUNCTIONS(in_order, 1, 2, 4, 1, 4)
#else
TILED_FUNCTIONS(in_order, 1, 1, 4, 1, 3)
#endif

const kern_kernel dwconv_f32_3x3_in_order =
    TILED_KERNEL("dwconv_f32_3x3_in_order", RANK_SPECIAL, KERN_KERNEL_IN_ORDER, in_order);
