/* When dense convolution uses Winograd's method. Which tile, and whether any pays, is for the kernels to
 * say. */
#pragma once

#include "operators/binding.h"

/* For a CONV shape, with weights in the kernels' order; NULL stands for small ones. Sets the kernel to NULL
 * if direct sums are to be used, and otherwise sets `transformed` too. The sides are those of a typical
 * output. */
kernel_choice choose_winograd(const kernel_table *table, const kern_shape *direct, const void *weights,
                              size_t height, size_t width, const char *forced_kernel,
                              kern_extended_shape *transformed);

/* Whether a layer's window is one that the method can compute. */
static inline bool has_winograd_window(const kern_shape *s) {
  return s->kernel_height == 3 && s->kernel_width == 3 && s->stride_height == 1 && s->stride_width == 1 &&
         s->dilation_height == 1 && s->dilation_width == 1;
}
