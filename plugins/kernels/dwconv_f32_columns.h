/* A way down the image that dwconv_f32_row takes for some calls, where it has 32 registers of a cache line
 * each. */
#pragma once

#include "dwconv_view.h"

INLINE bool fits_large_columns(const kern_shape *s) {
  return (s->kernel_width == 5 || s->kernel_width == 7) && s->kernel_height == s->kernel_width &&
         s->stride_height == s->stride_width && s->dilation_height == s->dilation_width;
}

/* For weights packed a vector at a time, and padding of at most half the kernel's width. */
void walk_large_columns(const view *v);
