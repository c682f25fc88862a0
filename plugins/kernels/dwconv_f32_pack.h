/* The f32 depthwise kernels all pack each block of channels as its bias, then its taps. */
#pragma once

#include "dwconv_view.h"

static inline size_t f32_packed_size(const kern_shape *shape, size_t block) {
  return divide_up(shape->output_channels, block) * block *
         ((size_t)shape->kernel_height * shape->kernel_width + 1) * sizeof(float);
}

static inline void f32_pack(const kern_shape *shape, const kern_constants *constants, size_t block,
                            float *to) {
  const size_t channels = shape->output_channels, taps = (size_t)shape->kernel_height * shape->kernel_width;
  const size_t bytes = min_size(block, channels) * sizeof(float);
  for (size_t i = 0; i * block < channels; i++) {
    const size_t first = block_start(i, block, channels);
    memcpy(to, (const float *)constants->bias + first, bytes);
    to += block;
    for (size_t tap = 0; tap < taps; tap++, to += block)
      memcpy(to, (const float *)constants->weights + tap * channels + first, bytes);
  }
}
