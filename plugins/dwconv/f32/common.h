/* What the f32 depthwise kernels share. All pack a vector of channels, or two, as its bias and then each of
 * its taps in row order. */
#pragma once

#include "dwconv/view.h"

static inline size_t f32_packed_size(const kern_shape *shape, size_t bundle) {
  return divide_up(shape->output_channels, bundle) * bundle * (taps_of(shape) + 1) * sizeof(float);
}

/* A bundle is packed `part` channels at a time: their bias and taps, then those of the next. */
static inline void f32_pack(const kern_shape *shape, const kern_constants *constants, size_t bundle,
                            size_t part, float *to) {
  const size_t channels = shape->output_channels, taps = taps_of(shape);
  const size_t bytes = min_size(part, channels) * sizeof(float);
  for (size_t i = 0; i * bundle < channels; i++)
    for (size_t done = 0; done < bundle; done += part) {
      const size_t first = bundle_start(i, bundle, channels) + done;
      memcpy(to, (const float *)constants->bias + first, bytes);
      to += part;
      for (size_t tap = 0; tap < taps; tap++, to += part)
        memcpy(to, (const float *)constants->weights + tap * channels + first, bytes);
    }
}

/* Where a bundle of channels starts in a pixel, in bytes. */
INLINE size_t bundle_offset(size_t index, size_t bundle, size_t channels) {
  return bundle_start(index, bundle, channels) * sizeof(float);
}

/* The 3x3 kernels leave out taps on padding, which would lose the NaN that zero times an infinite weight
 * gives. */
INLINE bool fits_3x3(const kern_shape *shape, size_t least_channels) {
  return is_direct_3x3(shape) && shape->finite_weights && shape->output_channels >= least_channels;
}

/* Defines name_size and name_pack. */
#define F32_PACKING(name, bundle, part)                                                                      \
  static size_t name##_size(const kern_shape *shape) { return f32_packed_size(shape, bundle); }              \
  static void name##_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {          \
    f32_pack(shape, constants, bundle, part, packed);                                                        \
  }

/* Defines a kernel from name_size, name_pack and name_accepts, and a function that computes one view. */
#define F32_KERNEL(symbol, rank, name, convolve_view, ...)                                                   \
  static void symbol##_run(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }             \
  const kern_kernel symbol = {KERNEL(#symbol, DWCONV, rank),                                                 \
                              .types = F32_TYPE,                                                             \
                              .accepts = name##_accepts,                                                     \
                              .packed_size = name##_size,                                                    \
                              .pack = name##_pack,                                                           \
                              .dwconv = symbol##_run,                                                        \
                              __VA_ARGS__}
