/* f32 kernels that are 2, 3, 4, 5 or 7 taps wide and of any height, or one column of as many, which it turns
 * on its side. A tile is up to 8 outputs of one row, and a bundle is one vector. A row of weights stays in
 * registers, and each input is loaded once for it.
 *
 *   in bands:   for each row of outputs, each tile along it, each bundle, each kernel row
 *   streamed:   the same, prefetching for the next tile
 *   in strips:  for each group of bundles, each strip of a tile's width, each row of outputs, each bundle...
 */
#include "dwconv/f32/common.h"

#define FULL ((size_t)(SIMD_REGISTERS > 8 ? 7 : 4))
#define MIDDLING ((size_t)(SIMD_REGISTERS > 8 ? 5 : 3))
#define NARROW ((size_t)(SIMD_REGISTERS > 8 ? 4 : 2))
enum { BROAD = 8, MAX_TAPS = 7, MAX_STRIDE = 3 };

typedef enum { IN_BANDS, IN_STRIPS, STREAMED } order;

/* How far a kernel may reach into the padding: short ones may be causal. */
INLINE size_t most_padding(size_t taps) { return taps <= 4 ? taps - 1 : taps / 2; }

typedef struct {
  uintptr_t input, output; /* the first pixel of the first row that is inside the image */
  size_t rows, first_row;
  uint32_t padded; /* a bit for each input column that is padding */
  bool prefetches;
  size_t first, last; /* where its first and last vectors lie in a pixel, in bytes */
  const vf32 *packed;
} tile;

/* Prefetches what the next tile will write, and the inputs that no earlier tile has read. Each bundle, `at`
 * bytes into a pixel, does its share. */
INLINE void fetch_next_tile(const view *v, const tile *s, uintptr_t row_below, size_t at, size_t width,
                            size_t columns, size_t stride) {
  uintptr_t input = row_below + columns * v->x.input_step + at * (width * stride - 1);
  UNROLLED (r, stride) {
    input -= v->y.input_step;
    OPAQUE(input);
    UNROLLED (line, (width * stride * SIMD_BYTES + CACHE_LINE - 1) / CACHE_LINE)
      prefetch(NULL, input + line * CACHE_LINE);
  }
  uintptr_t output = s->output + width * (v->x.output_step + at);
  OPAQUE(output);
  UNROLLED (line, (width * SIMD_BYTES + CACHE_LINE - 1) / CACHE_LINE)
    prefetch(NULL, output + line * CACHE_LINE);
}

INLINE void convolve_tile(const view *v, const tile *s, size_t width, size_t taps, size_t stride,
                          uint32_t padded) {
  const size_t last = s->last, rows = s->rows;
  const size_t input_row = v->y.input_step, input_pixel = v->x.input_step, output_pixel = v->x.output_step;
  const size_t bundle = v->y.taps * taps + 1, skipped = 1 + s->first_row * taps,
               columns = (width - 1) * stride + taps;
  const vf32 *packed = s->packed;
  for (size_t at = s->first;; at = min_size(at + sizeof(vf32), last), packed += bundle) {
    vf32 sums[BROAD], w[MAX_TAPS];
    UNROLLED (j, width) sums[j] = packed[0];
    const vf32 *weights = packed + skipped;
    uintptr_t row = s->input + at;
    for (size_t left = rows; left > 0; left--, row += input_row, weights += taps) {
      UNROLLED (kx, taps) {
        w[kx] = weights[kx];
        if (SIMD_REGISTERS > 8) IN_REGISTER(w[kx]);
      }
      pixel_cursor pixels = {row, input_pixel};
      UNROLLED (q, columns) {
        const float *pixel = pixel_at(&pixels, q);
        if ((q < most_padding(taps) || q + most_padding(taps) >= columns) && (padded >> q & 1)) continue;
        vf32 x = f_load(pixel);
        IN_REGISTER(x);
        UNROLLED (j, width)
          if (q - j * stride < taps) sums[j] = f_madd(sums[j], x, w[q - j * stride]);
      }
    }
    if (taps >= 5 && s->prefetches) fetch_next_tile(v, s, row, at, width, columns, stride);
    const vf32 min = f_splat(v->shape->min), max = f_splat(v->shape->max);
    pixel_cursor pixels = {s->output + at, output_pixel};
    UNROLLED (j, width) f_store(pixel_at(&pixels, j), f_clamp(sums[j], min, max));
    if (at == last) return;
  }
}

INLINE bool has_broad_tile(size_t taps) { return SIMD_REGISTERS > 8 && taps == 5; }

/* Only a few widths are compiled. A tile that is wider than what is left starts earlier, and overlaps the
 * last. */
INLINE size_t tile_width(size_t left, size_t total, size_t taps) {
  if (has_broad_tile(taps) && total % BROAD == 0 && total % FULL != 0) return BROAD;
  const size_t wanted = next_size(left, FULL);
  if (total < NARROW) return 1;
  return wanted <= NARROW ? NARROW : wanted > MIDDLING && total >= FULL ? FULL : MIDDLING;
}

/* Rows `top` up to `bottom` of the outputs, a strip at a time. */
INLINE void convolve_band(const view *v, tile s, size_t top, size_t bottom, size_t taps, size_t stride) {
  for (size_t done = 0; done < v->x.outputs;) {
    const size_t width = tile_width(v->x.outputs - done, v->x.outputs, taps),
                 x = min_size(done, v->x.outputs - width);
    const size_t columns = (width - 1) * stride + taps;
    s.padded = inside_mask(&v->x, x * stride, columns) ^ ((UINT32_C(1) << columns) - 1);
    for (size_t y = top; y < bottom; y++) {
      size_t end = 0;
      clip(&v->y, y * v->y.stride, v->y.taps, &s.first_row, &end);
      s.rows = end - s.first_row;
      s.input = (uintptr_t)v->input + (y * v->y.stride + s.first_row - v->y.pad) * v->y.input_step +
                (x * stride - v->x.pad) * v->x.input_step;
      s.output = (uintptr_t)v->output + y * v->y.output_step + x * v->x.output_step;
      if (has_broad_tile(taps) && width == BROAD)
        convolve_tile(v, &s, BROAD, taps, stride, s.padded);
      else if (width == FULL && s.padded == 0)
        convolve_tile(v, &s, FULL, taps, stride, 0);
      else if (width == FULL)
        convolve_tile(v, &s, FULL, taps, stride, s.padded);
      else if (width == MIDDLING)
        convolve_tile(v, &s, MIDDLING, taps, stride, s.padded);
      else if (width == NARROW)
        convolve_tile(v, &s, NARROW, taps, stride, s.padded);
      else
        convolve_tile(v, &s, 1, taps, stride, s.padded);
    }
    done = x + width;
  }
}

/* How many vectors of channels leave a tile's inputs and weights in L1 for the tile below. */
INLINE size_t vectors_in_cache(const view *v, size_t taps, size_t stride) {
  const size_t lines = v->y.taps * ((FULL - 1) * stride + 2 * taps) + FULL;
  return max_size(1, this_machine()->l1d_bytes / 8 * 5 / CACHE_LINE / lines) * (CACHE_LINE / SIMD_BYTES);
}

INLINE void convolve_image(const view *v, order how, size_t taps, size_t stride) {
  const size_t channels = v->shape->output_channels, vectors = divide_up(channels, LANES);
  tile s = {.prefetches = how == STREAMED};
  const bool goes_down = how == IN_STRIPS;
  const size_t chunk = goes_down ? vectors_in_cache(v, taps, stride) : vectors,
               band = goes_down ? v->y.outputs : 1;
  for (size_t first = 0; first < vectors; first += chunk) {
    s.first = bundle_offset(first, LANES, channels);
    s.last = bundle_offset(first + chunk - 1, LANES, channels);
    s.packed = (const vf32 *)v->packed + first * (v->y.taps * taps + 1);
    for (size_t y = 0; y < v->y.outputs; y += band) convolve_band(v, s, y, y + band, taps, stride);
  }
}

/* A function for each, so that each has the registers to itself. */
#define IMAGE_FUNCTION(taps, stride)                                                                         \
  NOINLINE void width##taps##_stride##stride(const view *v, order how) {                                     \
    convolve_image(v, how, taps, stride);                                                                    \
  }
IMAGE_FUNCTION(2, 1)
IMAGE_FUNCTION(3, 1)
IMAGE_FUNCTION(4, 1)
IMAGE_FUNCTION(5, 1)
IMAGE_FUNCTION(7, 1)
IMAGE_FUNCTION(3, 2)
IMAGE_FUNCTION(5, 2)
IMAGE_FUNCTION(7, 2)
IMAGE_FUNCTION(3, 3)
IMAGE_FUNCTION(5, 3)

static void (*const by_taps_and_stride[MAX_TAPS + 1][MAX_STRIDE])(const view *v, order how) = {
    [2] = {width2_stride1},
    [3] = {width3_stride1, width3_stride2, width3_stride3},
    [4] = {width4_stride1},
    [5] = {width5_stride1, width5_stride2, width5_stride3},
    [7] = {width7_stride1, width7_stride2}};

static void convolve_in(order how, const view *given) {
  const view v = is_one_column(given->shape) ? turned_view(given) : *given;
  by_taps_and_stride[v.x.taps][v.x.stride - 1](&v, how);
}

static void in_bands(const view *v) { convolve_in(IN_BANDS, v); }
static void in_strips(const view *v) { convolve_in(IN_STRIPS, v); }
static void streamed(const view *v) { convolve_in(STREAMED, v); }

static bool fits_axis(size_t taps, size_t stride, size_t dilation, size_t pad) {
  return taps <= MAX_TAPS && stride <= MAX_STRIDE && by_taps_and_stride[taps][stride - 1] &&
         pad <= most_padding(taps) * dilation;
}

static bool row_accepts(const kern_shape *s) {
  return s->multiplier == 1 && s->finite_weights && s->output_channels >= LANES &&
         (is_one_column(s)
              ? fits_axis(s->kernel_height, s->stride_height, s->dilation_height, s->max_pad_height)
              : fits_axis(s->kernel_width, s->stride_width, s->dilation_width, s->max_pad_width));
}
F32_PACKING(row, LANES, LANES)

F32_KERNEL(dwconv_f32_row_bands, RANK_PATH, row, in_bands, .flags = SIMD_ARITHMETIC);
F32_KERNEL(dwconv_f32_row_strips, RANK_PATH, row, in_strips, .flags = SIMD_ARITHMETIC);
F32_KERNEL(dwconv_f32_row_streamed, RANK_PATH, row, streamed, .flags = SIMD_ARITHMETIC);
