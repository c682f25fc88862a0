/* Shapes that a kernel can compute but should leave to one of lower priority. Each function is some kernel's
 * `declines`, and returns the reason or NULL. */
#pragma once

#include "dwconv/select/measured.h"

/* For the stashed kernels, whose bundle is two vectors. Below AVX-512, the narrower plugins round floats
 * differently, and lack the shuffle that repeats bytes, so they are no alternative there. */
static inline const char *declines_few_channels(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const bool has_narrower_plugin =
      SIMD_BYTES > (shape->type == KERN_TYPE_F32 || shape->multiplier > 1 ? 32 : 16);
  const bool has_flat_kernel = HAS_DOT_PRODUCT && shape->output_channels <= LANES; /* in a plugin below */
  return (has_narrower_plugin || has_flat_kernel) && shape->output_channels < 2 * LANES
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

/* Measured on Zen 3 and Emerald Rapids. */
static inline const char *declines_flat_q8(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  if (shape->output_channels >= 8 && is_direct_3x3(shape))
    return "So many channels fill a 3x3 kernel's narrower vectors.";
  return shape->output_channels > 8 && shape->kernel_width > 1 && shape->kernel_height > 1 &&
                 shape->multiplier == 1 && shape->stride_width == 2
             ? "At stride 2, copying the pixels would take longer than it saves."
             : NULL;
}

/* With dot products, the stashed kernel and those on quads are faster at stride 2. */
static inline const char *declines_strided_row(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  return HAS_DOT_PRODUCT && shape->stride_width > 1
             ? "Dot products are faster than pairs of taps at stride 2."
             : NULL;
}

/* For the narrow 3x3 kernel on quads. Measured on Emerald Rapids. */
static inline const char *declines_picking_bytes(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  return shape->stride_width == 2 && shape->output_channels % 4 && shape->output_channels > 16
             ? "Picking every other pixel a byte at a time repays itself only with four pixels in a vector."
             : NULL;
}

/* For the kernel that picks its quads. */
static inline const char *declines_signals(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  return shape->kernel_height == 1 || shape->kernel_width == 1
             ? "It needs several rows and columns, and this image may be a signal."
             : NULL;
}

/* For the kernel on quads that keeps no input. Measured on Zen 4. At a stride of 4, the stashed kernel too
 * makes only the quads that it needs. */
static inline const char *declines_close_windows(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const bool is_dense_row = shape->kernel_height == 1 && shape->stride_width == 1;
  if (shape->output_channels <= (is_dense_row ? 2 * LANES - 1 : LANES))
    return "Wider vectors would leave too many lanes empty on so few channels.";
  const uint64_t taps = (uint64_t)shape->kernel_height * shape->kernel_width;
  return taps <= 9 ||
                 (taps <= UINT64_C(4) * shape->stride_height * shape->stride_width && shape->stride_width % 4)
             ? NULL
             : "Neighbouring windows share so many inputs that it is faster to interleave each only once.";
}

/* For the kernel on pairs that keeps no input. Measured on Zen 3. */
static inline const char *declines_overlapping_windows(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const uint64_t area = (uint64_t)shape->stride_height * shape->stride_width;
  return area > 2 && (uint64_t)shape->kernel_height * shape->kernel_width <= 3 * area
             ? NULL
             : "Neighbouring windows share so many inputs that it is faster to pair each only once.";
}

/* For the kernels that repeat channels. */
static inline const char *declines_few_outputs(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const bool has_narrow_kernel =
      HAS_MASKS && HAS_DOT_PRODUCT && shape->kernel_width == 3 && shape->kernel_height == 3;
  return shape->output_channels <= 8 && !has_narrow_kernel
             ? "So few channels are faster with several pixels in a vector."
             : NULL;
}

/* The flat kernel of 512 bits. With few taps, copying takes most of its time, which wider vectors do not
 * shorten. */
static inline const char *declines_wide_flat(const kern_shape *shape, const kern_machine *machine) {
  (void)machine;
  const size_t taps = taps_of(shape);
  const bool has_few_taps = shape->multiplier == 1 ? shape->kernel_width <= 7 : taps <= 25;
  return has_few_taps && SIMD_BYTES == 64 && shape->output_channels >= 8
             ? "With so few taps, the kernels that read in place are faster."
             : NULL;
}
