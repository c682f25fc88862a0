/* The loops of the pooling kernels:
 *
 *   for each output pixel: clip its window to the input
 *     for each vector of channels
 *       for each pixel of the window
 *
 * A part of a vector is slow to load and store. So pixels that are shorter than one, and have no gaps between
 * them, take a whole one wherever their rows have room. What it holds of other pixels is later overwritten.
 * At stride 1, a row of such pixels is simply one long pixel. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

/* Steps are in bytes. */
typedef struct {
  const char *corner;
  size_t rows, columns, row_step, pixel_step;
} pool_window;

/* Runs the statement with `x` the first `bytes` of each pixel's vector. */
#define FOR_EACH_PIXEL(w, bytes, ...)                                                                        \
  _Pragma("GCC unroll 3") for (size_t row = 0; row < (w).rows; row++)                                        \
      _Pragma("GCC unroll 3") for (size_t column = 0; column < (w).columns; column++) {                      \
    const vf32 x = load_first((w).corner + row * (w).row_step + column * (w).pixel_step, bytes);             \
    __VA_ARGS__;                                                                                             \
  }

/* How many inputs along one axis a window covers, and the first of them. */
INLINE size_t clip(size_t start, size_t taps, size_t pad, size_t inputs, size_t *first) {
  *first = start > pad ? start - pad : 0;
  return min_size(start + taps - pad, inputs) - *first;
}

typedef vf32 vector_function(const void *state, pool_window w, size_t bytes);

/* `count` outputs whose windows are alike. A last vector overlaps the one before, unless there are masks. */
INLINE void pool_pixels(pool_window w, size_t step, char *to, size_t output_step, size_t count, size_t bytes,
                        vector_function *pool_vector, const void *state) {
  const size_t rest = HAS_MASKS || bytes < SIMD_BYTES ? bytes % SIMD_BYTES : 0, whole = bytes - rest;
  for (; bytes == SIMD_BYTES && count > 0; count--, w.corner += step, to += output_step)
    store_first(to, SIMD_BYTES, pool_vector(state, w, SIMD_BYTES));
  for (; count > 0; count--, w.corner += step, to += output_step) {
    pool_window part = w;
    for (size_t next = 0; next < whole; next += SIMD_BYTES) {
      const size_t at = min_size(next, whole - SIMD_BYTES);
      part.corner = w.corner + at;
      store_first(to + at, SIMD_BYTES, pool_vector(state, part, SIMD_BYTES));
    }
    part.corner = w.corner + whole;
    if (rest) store_first(to + whole, rest, pool_vector(state, part, rest));
  }
}

/* Square windows from 2 up to `largest_unrolled`, which are the commonest, get loops of their own. */
INLINE void for_each_window(const kern_pool_args *args, size_t element, size_t largest_unrolled,
                            vector_function *pool_vector, const void *state) {
  const kern_dwconv_args a = args->image; /* copies, which stores cannot alias */
  const kern_shape s = *a.shape;
  const size_t bytes = s.input_channels * element, output_step = a.output_pixel_stride * element;
  const bool is_dense = a.input_pixel_stride == s.input_channels && a.output_pixel_stride == s.input_channels;
  const bool is_flat = is_dense && s.stride_width == 1;
  const size_t reached = divide_up(SIMD_BYTES, bytes); /* the pixels under a whole vector */
  const bool overreaches = reached > 1 && !HAS_MASKS && is_dense && !is_flat;
  const size_t spare = overreaches ? reached - 1 : 0, reach = s.kernel_width + spare;
  /* The outputs from `first` up to `end` need no clipping along the row. */
  const size_t first = divide_up(a.pad_left, s.stride_width), padded = a.pad_left + a.input_width;
  const size_t end = padded < reach ? 0
                                    : min_size((padded - reach) / s.stride_width + 1,
                                               a.output_width - min_size(spare, a.output_width));
  pool_window w = {.row_step = a.input_row_stride * element, .pixel_step = a.input_pixel_stride * element};
  for (size_t y = 0, top = 0; y < a.output_height; y++) {
    w.rows = clip(y * s.stride_height, s.kernel_height, a.pad_top, a.input_height, &top);
    const char *row = (const char *)a.input + top * w.row_step;
    char *to = (char *)a.output + y * a.output_row_stride * element;
    for (size_t x = 0, left = 0; x < a.output_width;) {
      w.columns = clip(x * s.stride_width, s.kernel_width, a.pad_left, a.input_width, &left);
      w.corner = row + left * w.pixel_step;
      const size_t count = x == first && first < end ? end - first : 1, step = s.stride_width * w.pixel_step;
      const size_t turns = is_flat ? 1 : count, each = is_flat ? count * bytes
                                                       : overreaches && x == first && first < end ? SIMD_BYTES
                                                                                                  : bytes;
      if (w.rows == w.columns && w.rows >= 2 && w.rows <= largest_unrolled)
        WITH_CONSTANT(more, w.rows - 1, largest_unrolled - 1,
                      pool_pixels((pool_window){w.corner, more + 1, more + 1, w.row_step, w.pixel_step}, step,
                                  to, output_step, turns, each, pool_vector, state));
      else
        pool_pixels(w, step, to, output_step, turns, each, pool_vector, state);
      x += count;
      to += count * output_step;
    }
  }
}
