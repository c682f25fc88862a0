/* The loops of the f32 3x3 kernels on tiles, at strides 1 and 2. The including file defines accumulate().
 *
 *   for each band of a tile's height
 *     for each tile along it
 *       for each bundle of channels: start from the bias, add the nine taps, clamp and store
 *
 * With channels innermost, memory is read almost in order, which hardware prefetch follows. */
#pragma once

#include "dwconv/f32/common.h"

typedef struct {
  size_t rows, columns, vectors;
  bool streams; /* whether it prefetches all that it reads and writes, as suits an image in memory */
} tile;

enum { MAX_ROWS = 3, MAX_COLUMNS = 4, MAX_VECTORS = 2 };

typedef struct {
  bool top, bottom, left, right; /* whether that edge of the tile's input is padding */
} edges;

typedef vf32 tile_sums[MAX_ROWS][MAX_COLUMNS][MAX_VECTORS];

/* The input of a tile, for one bundle of channels. */
typedef struct {
  uintptr_t origin;
  size_t row_step, pixel_step;
} patch;

INLINE size_t patch_side(size_t outputs, size_t stride) { return (outputs - 1) * stride + 3; }

/* Adds all taps to sums that hold the bias. `weights` is the packed bundle. */
INLINE void accumulate(tile_sums sums, patch input, const vf32 *weights, tile t, size_t stride, edges e);

/* Hardware prefetch copes with very small pixels and with very large ones. In between, a tile's loads jump
 * back and forth within a page. So there, each bundle prefetches its share of the inputs of a later tile. */
enum { SHORT_TILE_BYTES = 4096, LONG_PIXEL_BYTES = 256, LEAST_AHEAD_BYTES = 1024 };

INLINE void prefetch_share(uintptr_t from, size_t row_step, size_t rows, size_t bytes) {
  UNROLLED (r, rows) {
    OPAQUE(from);
    UNROLLED (line, divide_up(bytes, CACHE_LINE)) prefetch(NULL, from + line * CACHE_LINE);
    from += row_step;
  }
}

/* How far ahead to prefetch from byte `at` of a row: `lead` bytes, or if that passes the row's `length`, on
 * into the row that starts `next` bytes later. */
INLINE size_t wrapped_lead(size_t at, size_t lead, size_t length, size_t next) {
  lead = max_size(lead, LEAST_AHEAD_BYTES);
  return at + lead < length ? lead : lead + next - length;
}

/* Bytes from the tile at column `x` to the inputs that it prefetches. Streaming runs on into the
 * next band. */
INLINE size_t input_lead(const view *v, size_t x, tile t, size_t stride) {
  const size_t pixel = v->x.input_step, span = t.columns * stride * pixel;
  if (!t.streams) return max_size(LEAST_AHEAD_BYTES, span);
  return v->x.pad * pixel + wrapped_lead(x * stride * pixel, span + pixel, v->x.outputs * stride * pixel,
                                         t.rows * stride * v->y.input_step);
}

INLINE size_t output_lead(const view *v, size_t x, tile t) {
  const size_t pixel = v->x.output_step;
  return wrapped_lead(x * pixel, t.columns * pixel, v->x.outputs * pixel, t.rows * v->y.output_step);
}

INLINE void convolve_tile(const view *v, size_t y, size_t x, tile t, size_t stride, edges e) {
  const size_t bundle = t.vectors * sizeof(vf32);
  const size_t last = v->shape->output_channels * sizeof(float) - bundle;
  const size_t input_row = v->y.input_step, input_pixel = v->x.input_step, output_row = v->y.output_step,
               output_pixel = v->x.output_step;
  const uintptr_t input =
      (uintptr_t)v->input + (y * stride - v->y.pad) * input_row + (x * stride - v->x.pad) * input_pixel;
  const uintptr_t output = (uintptr_t)v->output + y * output_row + x * output_pixel;
  const size_t span = t.columns * stride;
  const bool prefetches =
      t.streams || (input_pixel >= LONG_PIXEL_BYTES && span * input_pixel < SHORT_TILE_BYTES);
  const uintptr_t upcoming = input + (3 - stride) * input_row + input_lead(v, x, t, stride),
                  upcoming_output = output + output_lead(v, x, t);
  const kern_shape *shape = v->shape;
  const vf32 *weights = v->packed;
  for (size_t at = 0;; at = min_size(at + bundle, last), weights += 10 * t.vectors) {
    if (t.streams) prefetch_share(upcoming_output + at * t.columns, output_row, t.rows, t.columns * bundle);
    if (prefetches) prefetch_share(upcoming + at * span, input_row, t.rows * stride, span * bundle);
    tile_sums sums;
    UNROLLED (k, t.vectors) { /* outermost, or clang makes it a memcpy and keeps the sums in memory */
      const vf32 bias = weights[k];
      UNROLLED (i, t.rows)
        UNROLLED (j, t.columns) sums[i][j][k] = bias;
    }
    accumulate(sums, (patch){input + at, input_row, input_pixel}, weights, t, stride, e);
    OPAQUE(shape);
    CLAMP_EACH(shape, UNROLLED (i, t.rows) UNROLLED (j, t.columns) UNROLLED (k, t.vectors), sums[i][j][k]);
    uintptr_t row = output + at;
    UNROLLED (i, t.rows) {
      pixel_cursor pixels = {row, output_pixel};
      UNROLLED (j, t.columns) {
        float *pixel = pixel_at(&pixels, j);
        UNROLLED (k, t.vectors) f_store(pixel + k * LANES, sums[i][j][k]);
      }
      row += output_row;
    }
    if (at == last) return;
  }
}

INLINE void convolve_band(const view *v, size_t y, tile t, size_t stride, bool is_common) {
  edges e = {.top = starts_on_padding(&v->y, y), .bottom = ends_on_padding(&v->y, y + t.rows - 1)};
  for (size_t x = 0; x < v->x.outputs;) {
    const size_t columns = next_size(v->x.outputs - x, t.columns);
    e.left = starts_on_padding(&v->x, x);
    e.right = ends_on_padding(&v->x, x + columns - 1);
    if (is_common && columns == t.columns && !(e.top || e.bottom || e.left || e.right))
      convolve_tile(v, y, x, t, stride, (edges){0});
    else
      WITH_CONSTANT(width, columns, min_size(MAX_COLUMNS, t.columns),
                    convolve_tile(v, y, x, (tile){t.rows, width, t.vectors, t.streams}, stride, e));
    x += columns;
  }
}

INLINE void convolve_image(const view *v, tile t, size_t stride) {
  for (size_t y = 0; y < v->y.outputs;) {
    const size_t rows = next_size(v->y.outputs - y, t.rows);
    WITH_CONSTANT(
        height, rows, min_size(MAX_ROWS, t.rows),
        convolve_band(v, y, (tile){height, t.columns, t.vectors, t.streams}, stride, height == t.rows));
    y += rows;
  }
}

/* Defines name_accepts, name_size, name_pack and name_view, given the size of a tile at each stride. */
#define TILED_FUNCTIONS(name, streams, vectors, rows1, columns1, rows2, columns2)                            \
  NOINLINE void name##_stride1(const view *v) {                                                              \
    convolve_image(v, (tile){rows1, columns1, vectors, streams}, 1);                                         \
  }                                                                                                          \
  NOINLINE void name##_stride2(const view *v) {                                                              \
    convolve_image(v, (tile){rows2, columns2, vectors, streams}, 2);                                         \
  }                                                                                                          \
  static void name##_view(const view *v) { (v->x.stride == 1 ? name##_stride1 : name##_stride2)(v); }        \
  static bool name##_accepts(const kern_shape *shape) { return fits_3x3(shape, (vectors)*LANES); }           \
  F32_PACKING(name, (vectors)*LANES, (vectors)*LANES)
