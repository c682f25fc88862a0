/* What the f32 kernels that read the image in place share. They compute a tile of pixels in registers, run
 * through the channels innermost, which suits hardware prefetch, and leave out taps that fall on padding. */
#pragma once

#include "dwconv_view.h"

/* Each block of channels is packed as its bias, then its taps. */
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

/* Walks pixels that lie `step` apart. Addresses are integers, since a walk may start in the padding. */
typedef struct {
  uintptr_t base;
  size_t step;
} walk;

/* Call for 0, 1, 2... in order. x86 can add a step once or twice within an address, so every third pixel
 * needs an instruction. */
INLINE float *pixel_at(walk *w, size_t index) {
#ifdef SIMD_X86
  const size_t reach = 3;
#else
  const size_t reach = 2;
#endif
  if (index > 0 && index % reach == 0) w->base += reach * w->step;
  if (index % reach == 0) OPAQUE(w->base);
  return (float *)(w->base + index % reach * w->step); // NOLINT(performance-no-int-to-ptr)
}
