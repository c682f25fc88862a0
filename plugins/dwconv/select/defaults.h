/* Shapes that a kernel can compute but should leave to one of lower priority. Each function is some kernel's
 * `declines`, and returns the reason or NULL. */
#pragma once

#include "dwconv/select/measured.h"

/* For the staged kernels, whose block is two vectors. Below AVX-512, the narrower plugins round floats
 * differently, so they are no alternative. */
static inline const char *declines_few_channels(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const bool has_narrower_plugin = SIMD_BYTES > (shape->type == KERN_TYPE_F32 ? 32 : 16);
  return has_narrower_plugin && shape->output_channels < 2 * LANES
             ? "Wider vectors would leave too many lanes empty on so few channels."
             : NULL;
}

/* Tiles of one vector load fewer pixels and weights for each output. But where a tile's pixels map to the
 * same L1 sets, a cache line is evicted before its next vector is read, so it pays to take two vectors at
 * once. The limits are in pixels, measured on Zen 3. */
static inline const char *declines_wide_tiles(const kern_shape *shape, const kern_machine *machine) {
  const size_t room = pixels_in_l1(machine, shape->input_channels * sizeof(float) * shape->dilation_width);
  return room <= (shape->stride_width == 1 ? 16 : 64)
             ? NULL
             : "A tile's pixels spread over L1's sets, so one vector of channels at a time loads the least.";
}

/* Measured on Zen 3. */
static inline const char *declines_flat_q8(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  return shape->output_channels == LANES && is_direct_3x3(shape)
             ? "Eight channels exactly fill the 3x3 kernel for 128-bit vectors."
             : NULL;
}

/* With dot products, the staged kernel and those on quads are faster at stride 2. */
static inline const char *declines_strided_row(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  return HAS_DOT_PRODUCT && shape->stride_width > 1
             ? "Dot products are faster than pairs of taps at stride 2."
             : NULL;
}
