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
  _Pragma("GCC unroll 2") for (size_t row = 0; row < (w).rows; row++)                                        \
      _Pragma("GCC unroll 2") for (size_t column = 0; column < (w).columns; column++) {                      \
    const vf32 x = load_first((w).corner + row * (w).row_step + column * (w).pixel_step, bytes);             \
    __VA_ARGS__;                                                                                             \
  }

/* How many inputs along one axis a window covers, and the first of them. */
INLINE size_t clip(size_t start, size_t taps, size_t pad, size_t inputs, size_t *first) {
  *first = start > pad ? start - pad : 0;
  return min_size(start + taps - pad, inputs) - *first;
}

typedef vf32 vector_function(const void *state, pool_window w, size_t bytes);

INLINE void pool_pixel(pool_window w, char *to, size_t bytes, vector_function *pool_vector,
                       const void *state) {
  for (size_t i = 0; i < bytes / SIMD_BYTES; i++, to += SIMD_BYTES, w.corner += SIMD_BYTES)
    store_first(to, SIMD_BYTES, pool_vector(state, w, SIMD_BYTES));
  const size_t rest = bytes % SIMD_BYTES;
  if (rest == 0) return;
  if (HAS_MASKS || bytes < SIMD_BYTES) {
    store_first(to, rest, pool_vector(state, w, rest));
    return;
  }
  w.corner -=
      SIMD_BYTES - rest; /* a whole vector that overlaps the one before is quicker than a part of one */
  store_first(to - (SIMD_BYTES - rest), SIMD_BYTES, pool_vector(state, w, SIMD_BYTES));
}

INLINE void for_each_window(const kern_pool_args *args, size_t element, vector_function *pool_vector,
                            const void *state) {
  const kern_dwconv_args a = args->image; /* copies, which stores cannot alias */
  const kern_shape s = *a.shape;
  const size_t bytes = s.input_channels * element, output_step = a.output_pixel_stride * element;
  /* The commonest window, 2x2, gets a loop without clipping for the outputs that need none. */
  const size_t plain = s.kernel_width == 2 && a.pad_left == 0 && a.input_width >= 2
                           ? min_size((a.input_width - 2) / s.stride_width + 1, a.output_width)
                           : 0;
  pool_window w = {.row_step = a.input_row_stride * element, .pixel_step = a.input_pixel_stride * element};
  for (size_t y = 0, top = 0; y < a.output_height; y++) {
    w.rows = clip(y * s.stride_height, s.kernel_height, a.pad_top, a.input_height, &top);
    const char *row = (const char *)a.input + top * w.row_step;
    char *to = (char *)a.output + y * a.output_row_stride * element;
    size_t x = 0, left = 0;
    if (w.rows == 2)
      for (; x < plain; x++, to += output_step)
        pool_pixel((pool_window){row + x * s.stride_width * w.pixel_step, 2, 2, w.row_step, w.pixel_step}, to,
                   bytes, pool_vector, state);
    for (; x < a.output_width; x++, to += output_step) {
      w.columns = clip(x * s.stride_width, s.kernel_width, a.pad_left, a.input_width, &left);
      w.corner = row + left * w.pixel_step;
      pool_pixel(w, to, bytes, pool_vector, state);
    }
  }
}
