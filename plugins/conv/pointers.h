/* Stashes pointers: for each pixel, where the inputs of each tap are. That is far less to copy than the
 * inputs themselves, if they have many channels and can be read in place. */
#pragma once

#include "conv/layout.h"

/* For `pixels` outputs from (y, x) on through the rows. Taps outside the image point to `padding`. */
NOINLINE void stash_pointers(const kern_dwconv_args *given, size_t y, size_t x, size_t pixels,
                             const char *padding, const char **to) {
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const kern_shape s = *a.shape;
  for (; pixels > 0; pixels--) {
    for (size_t ky = 0; ky < s.kernel_height; ky++) {
      /* These wrap around above and left of the image. */
      const size_t row = y * s.stride_height + ky * s.dilation_height - a.pad_top;
      size_t column = x * s.stride_width - a.pad_left;
      for (size_t kx = 0; kx < s.kernel_width; kx++, column += s.dilation_width)
        *to++ = row < a.input_height && column < a.input_width
                    ? (const char *)((const element *)a.input + row * a.input_row_stride +
                                     column * a.input_pixel_stride)
                    : padding;
    }
    if (++x == a.output_width) x = 0, y++;
  }
}
