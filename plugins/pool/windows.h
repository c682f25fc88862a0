/* The loops of the pooling kernels:
 *
 *   for each output pixel: clip its window to the input
 *     for each vector of channels
 *       for each pixel of the window */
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
  for (size_t row = 0; row < (w).rows; row++)                                                                \
    for (size_t column = 0; column < (w).columns; column++) {                                                \
      const vf32 x = load_first((w).corner + row * (w).row_step + column * (w).pixel_step, bytes);           \
      __VA_ARGS__;                                                                                           \
    }

/* How many inputs along one axis a window covers, and the first of them. */
INLINE size_t clip(size_t start, size_t taps, size_t pad, size_t inputs, size_t *first) {
  *first = start > pad ? start - pad : 0;
  return min_size(start + taps - pad, inputs) - *first;
}

typedef vf32 vector_function(const void *state, pool_window w, size_t bytes);

INLINE void for_each_window(const kern_pool_args *args, size_t element, vector_function *pool_vector,
                            const void *state) {
  const kern_dwconv_args a = args->image; /* copies, which stores cannot alias */
  const kern_shape s = *a.shape;
  const size_t bytes = s.input_channels * element, rest = bytes % SIMD_BYTES;
  pool_window w = {.row_step = a.input_row_stride * element, .pixel_step = a.input_pixel_stride * element};
  for (size_t y = 0, top = 0; y < a.output_height; y++) {
    w.rows = clip(y * s.stride_height, s.kernel_height, a.pad_top, a.input_height, &top);
    for (size_t x = 0, left = 0; x < a.output_width; x++) {
      w.columns = clip(x * s.stride_width, s.kernel_width, a.pad_left, a.input_width, &left);
      w.corner = (const char *)a.input + top * w.row_step + left * w.pixel_step;
      char *to = (char *)a.output + (y * a.output_row_stride + x * a.output_pixel_stride) * element;
      for (size_t i = 0; i < bytes / SIMD_BYTES; i++, to += SIMD_BYTES, w.corner += SIMD_BYTES)
        store_first(to, SIMD_BYTES, pool_vector(state, w, SIMD_BYTES));
      if (rest) store_first(to, rest, pool_vector(state, w, rest));
    }
  }
}
