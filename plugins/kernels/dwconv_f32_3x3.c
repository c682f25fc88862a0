/* f32 3x3 for cores that reorder instructions: each input is loaded once and used at once. */
#include "dwconv_f32_tiles.h"

/* Adds vector `v` of input row `r` to output rows `first` up to `end`. */
INLINE void add_row(tile_sums sums, walk input, const vf32 *weights, size_t r, size_t v, size_t first,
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
          add_row(sums, (walk){input.origin, input.pixel_step}, weights, r, v, i,
                  shares_rows ? t.rows : i + 1, t, stride, e);
    input.origin += input.row_step;
    OPAQUE(input.origin);
  }
}

/* One vector of channels and more pixels, or two vectors and fewer. */
#if SIMD_REGISTERS == 32
TILED_FUNCTIONS(narrow, 1, 3, 4, 2, 4)
TILED_FUNCTIONS(wide, 2, 2, 4, 2, 3)
#elif SIMD_REGISTERS == 16
TILED_FUNCTIONS(narrow, 1, 2, 4, 2, 4)
TILED_FUNCTIONS(wide, 2, 2, 3, 2, 2)
#else
TILED_FUNCTIONS(narrow, 1, 1, 3, 1, 3)
TILED_FUNCTIONS(wide, 2, 1, 2, 1, 2)
#endif

/* Narrow tiles load fewer pixels and weights for each output. But where a tile's pixels crowd into few sets
 * of L1, a line is gone before its next vector is read, so it pays to take more of it at once. Where a vector
 * is a whole line, only strips relieve the crowding. */
static const kern_kernel *best_for(const kern_shape *shape) {
  const size_t room = pixels_in_cache(shape->input_channels * sizeof(float) * shape->dilation_width);
#if SIMD_BYTES == 64
  const kern_kernel *roomier = &dwconv_f32_3x3_strips;
  const bool is_crowded = room <= (shape->stride_width == 1 ? 16 : 32);
#else
  const kern_kernel *roomier = &dwconv_f32_3x3_wide;
  const bool is_crowded = room <= (shape->stride_width == 1 ? 16 : 64);
#endif
  return is_crowded && roomier->accepts(shape) ? roomier : &dwconv_f32_3x3_narrow;
}

static bool best_accepts(const kern_shape *shape) { return narrow_accepts(shape); }
static size_t best_size(const kern_shape *shape) { return best_for(shape)->packed_size(shape); }
static void best_run(const kern_dwconv_args *args) { best_for(args->shape)->dwconv(args); }
static void best_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  best_for(shape)->pack(shape, constants, packed);
}

const kern_kernel dwconv_f32_3x3 = F32_KERNEL("dwconv_f32_3x3", RANK_TUNED, 0, best);
const kern_kernel dwconv_f32_3x3_narrow = F32_KERNEL("dwconv_f32_3x3_narrow", RANK_TUNED - 1, 0, narrow);
const kern_kernel dwconv_f32_3x3_wide = F32_KERNEL("dwconv_f32_3x3_wide", RANK_TUNED - 2, 0, wide);
