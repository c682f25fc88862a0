/* Stashes patches: copies the inputs under some pixels to the stack, dense and padded. It needs:
 *
 *   stashed                                          an element as the multiply takes it
 *   stashed_padding(shape)
 *   chunk_taps(run)                                  how many taps to copy at a time, for a run this long...
 *   stash_chunk(to, from, taps, shape)               ...and copying them
 *   stash_few(to, from, count, shape)                reads only `count` taps, fewer than the largest chunk
 * Both may write a whole chunk. So each patch is filled from its start on, and has room to spare at
 * its end. */
#pragma once

#include "conv/layout.h"

/* A run is a stretch of a patch that lies side by side in the input too: a kernel row, or else one tap. */
INLINE size_t taps_per_run(const kern_dwconv_args *a) {
  const bool is_dense = a->input_pixel_stride == a->shape->input_channels && a->shape->dilation_width == 1;
  return is_dense ? a->shape->kernel_width : 1;
}

INLINE void stash_exactly(stashed *to, const element *from, size_t count, const kern_shape *shape) {
  const size_t chunk = chunk_taps(SIZE_MAX);
  size_t i = 0;
  for (; i + chunk <= count; i += chunk) stash_chunk(to + i, from + i, chunk, shape);
  if (i < count && i > 0)
    stash_chunk(to + count - chunk, from + count - chunk, chunk, shape);
  else if (i < count)
    stash_few(to, from, count, shape);
}

INLINE void stash_padding(stashed *to, size_t count, const kern_shape *shape) {
  typedef stashed vector __attribute__((vector_size(16)));
  const vector padding = (vector){0} + stashed_padding(shape);
  for (size_t i = 0; i < count; i += sizeof padding / sizeof(stashed)) {
    memcpy(to + i, &padding, sizeof padding);
    OPAQUE(to); /* or it becomes a call to memset */
  }
}

/* The same run of `pixels` patches, which may be read to the end of its last chunk. */
INLINE void stash_runs(char *to, size_t pitch, const element *from, size_t step, size_t pixels, size_t length,
                       size_t chunk, const kern_shape *shape) {
  if (length <= chunk) {
    for (; pixels >= 4; pixels -= 4, to += 4 * pitch, from += 4 * step)
      UNROLLED (p, 4) stash_chunk((stashed *)(to + p * pitch), from + p * step, chunk, shape);
  }
  for (; pixels > 0; pixels--, to += pitch, from += step)
    for (size_t i = 0; i < length; i += chunk) stash_chunk((stashed *)to + i, from + i, chunk, shape);
}

INLINE size_t pitch_for(const kern_dwconv_args *a, size_t length) {
  const size_t run = taps_per_run(a) * a->shape->input_channels, chunk = chunk_taps(run);
  /* Beside the padding only a part of a run is copied, and that goes by the largest chunks. */
  const bool is_padded = a->shape->max_pad_height > 0 || a->shape->max_pad_width > 0;
  const bool has_whole_chunks =
      is_padded ? a->shape->input_channels % chunk_taps(SIZE_MAX) == 0 : run % chunk == 0;
  const size_t spare = length == depth_of(a->shape) && has_whole_chunks ? 0 : chunk_taps(SIZE_MAX);
  const size_t pitch = round_up((length + spare) * sizeof(stashed), 16);
  return pitch + (pitch % 1024 ? 0 : CACHE_LINE); /* or a tile's patches would share their L1 sets */
}

/* Elements `skip` up to `end` of one run, for `pixels` outputs from column `x`. `row` is NULL on the padding.
 * `tap` is the run's first column within the dilated window. */
INLINE void stash_run_of_row(const kern_dwconv_args *a, const kern_shape *shape, const element *row, size_t x,
                             size_t pixels, size_t tap, size_t skip, size_t end, char *to, size_t pitch) {
  const size_t channels = shape->input_channels, stride = shape->stride_width, step = a->input_pixel_stride;
  const size_t taps = taps_per_run(a), chunk = chunk_taps(taps * channels), length = end - skip;
  const size_t read = skip + round_up(length, chunk);
  /* A run may be read past its end into the next pixels, but not into a gap between them. */
  const size_t reach = step == channels ? divide_up(read, channels) : read <= channels ? 1 : SIZE_MAX;
  for (size_t p = 0; p < pixels;) {
    const size_t column = (x + p) * stride + tap - a->pad_left; /* wraps around left of the image */
    stashed *patch = (stashed *)(to + p * pitch);
    if (row && column < a->input_width && reach <= a->input_width - column) {
      const size_t count = min_size(pixels - p, (a->input_width - column - reach) / stride + 1);
      if (chunk == chunk_taps(0))
        stash_runs((char *)patch, pitch, row + column * step + skip, stride * step, count, length,
                   chunk_taps(0), shape);
      else
        stash_runs((char *)patch, pitch, row + column * step + skip, stride * step, count, length,
                   chunk_taps(SIZE_MAX), shape);
      p += count;
      continue;
    }
    const size_t before =
        column < a->input_width ? 0 : min_size(0 - column, taps); /* taps on the left padding */
    const size_t inside = row && column + before < a->input_width
                              ? min_size(taps - before, a->input_width - column - before)
                              : 0;
    const size_t first = min_size(max_size(before * channels, skip), end);
    const size_t last = min_size(max_size((before + inside) * channels, first), end);
    stash_padding(patch, first - skip, shape);
    if (first < last) stash_exactly(patch + first - skip, row + (column * step + first), last - first, shape);
    stash_padding(patch + last - skip, end - last, shape);
    p++;
  }
}

/* `pixels` patches, from output (y, x) on through the rows. */
NOINLINE void stash_patches(const kern_dwconv_args *given, size_t y, size_t x, size_t pixels, depth_part part,
                            char *to) {
  const kern_dwconv_args a = *given; /* copies, which stores cannot alias */
  const kern_shape shape = *a.shape;
  const size_t taps = taps_per_run(&a), run = taps * shape.input_channels;
  const size_t first_tap = part.first / run * taps, end = part.first + part.length;
  for (; pixels > 0; y++, x = 0) {
    const size_t count = min_size(pixels, a.output_width - x);
    size_t ky = first_tap / shape.kernel_width, kx = first_tap % shape.kernel_width;
    for (size_t start = first_tap * shape.input_channels; start < end; start += run) {
      const size_t row = y * shape.stride_height + ky * shape.dilation_height - a.pad_top;
      const size_t skip = part.first - min_size(start, part.first);
      stash_run_of_row(&a, &shape,
                       row < a.input_height ? (const element *)a.input + row * a.input_row_stride : NULL, x,
                       count, kx * shape.dilation_width, skip, min_size(run, end - start),
                       to + (start + skip - part.first) * sizeof(stashed), part.pitch);
      kx += taps;
      if (kx == shape.kernel_width) kx = 0, ky++;
    }
    pixels -= count;
    to += count * part.pitch;
  }
}
