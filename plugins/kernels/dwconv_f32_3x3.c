/* f32 3x3 in tiles of two shapes, and the rule that chooses between them. */
#include "dwconv_f32_reordered.h"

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
 * of L1, a line is gone before its next vector is read, so it pays to take more of it at once. */
static const kern_kernel *best_for(const kern_shape *shape) {
  const size_t room = pixels_in_cache(shape->input_channels * sizeof(float) * shape->dilation_width);
  const bool is_crowded = room <= (shape->stride_width == 1 ? 16 : 64);
  return is_crowded && wide_accepts(shape) ? &dwconv_f32_3x3_wide : &dwconv_f32_3x3_narrow;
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
