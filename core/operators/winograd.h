/* When dense convolution uses Winograd's method. Which tile, and whether any pays, is for the kernels to
 * say. */
#pragma once

#include "base/sizes.h"
#include "operators/binding.h"

/* For a CONV shape and its WINOGRAD one, which this completes. The weights are in the kernels' order; NULL
 * stands for small ones. The kernel is NULL if direct sums are to be used. */
kernel_choice choose_winograd(const kernel_table *table, const kern_shape *direct, const void *weights,
                              const char *forced_kernel, kern_extended_shape *transformed);

/* Whether a layer's window is one that the method can compute. */
static inline bool has_winograd_window(const kern_shape *s) {
  return (s->kernel_height >= 3 && s->stride_height == 1) || (s->kernel_width >= 3 && s->stride_width == 1);
}

/* A call on an image must start at a multiple of so many outputs, and unless the image has one row, those are
 * whole rows. */
static inline size_t winograd_grain(const kern_shape *s, size_t height, size_t width) {
  if (s->kernel_height > 1) return min_size(KERN_WINOGRAD_STEP * (size_t)s->dilation_height, height) * width;
  return height == 1 ? min_size(KERN_WINOGRAD_STEP * (size_t)s->dilation_width, width) : width;
}
