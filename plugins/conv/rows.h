/* Stashes rows: copies a rectangle of the input to the stack, dense and padded, so that windows can be read
 * from it without regard to edges. Unlike patches, it copies each input only once. */
#pragma once

#include "conv/patches.h"

/* `rows` padded rows from `y`, and `columns` padded columns from `x`. Each row has `pitch` bytes, of which a
 * chunk is to spare. */
NOINLINE void stash_rows(const kern_dwconv_args *given, size_t y, size_t rows, size_t x, size_t columns,
                         char *to, size_t pitch) {
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const kern_shape shape = *a.shape;
  const size_t channels = shape.input_channels, step = a.input_pixel_stride;
  const size_t before = min_size(a.pad_left - min_size(x, a.pad_left), columns),
               column = x + before - a.pad_left;
  const size_t inside = column < a.input_width ? min_size(columns - before, a.input_width - column) : 0;
  for (size_t row = y - a.pad_top; rows > 0; rows--, row++, to += pitch) {
    stashed *pixels = (stashed *)to;
    if (row >= a.input_height || inside == 0) {
      stash_padding(pixels, columns * channels, &shape);
      continue;
    }
    const element *from = (const element *)a.input + row * a.input_row_stride + column * step;
    stash_padding(pixels, before * channels, &shape);
    if (step == channels)
      stash_exactly(pixels + before * channels, from, inside * channels, &shape);
    else
      for (size_t i = 0; i < inside; i++)
        stash_exactly(pixels + (before + i) * channels, from + i * step, channels, &shape);
    stash_padding(pixels + (before + inside) * channels, (columns - before - inside) * channels, &shape);
  }
}
