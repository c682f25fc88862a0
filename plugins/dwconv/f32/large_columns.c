/* f32 5x5 and 7x7 for images in the caches, with 32 registers. All the partial accumulators of a few columns
 * stay in registers, so a row of inputs is read once and need not stay in L1. A bundle is one vector.
 *
 *   for each strip of 3 to 5 columns
 *     for each bundle
 *       for each row of inputs: add it to its rows of outputs, and store the row that is finished */
#include "dwconv/f32/common.h"

enum { MAX_TAPS = 7, MAX_COLUMNS = 5, MAX_PIXELS = 13 };

typedef struct {
  size_t taps, stride, columns;
} layout;

INLINE size_t partial_rows(layout l) { return divide_up(l.taps, l.stride); }
INLINE size_t pixels_across(layout l) { return (l.columns - 1) * l.stride + l.taps; }

/* As many as leave enough registers for a row of inputs. */
INLINE size_t most_columns(size_t taps, size_t stride) { return (taps == 5 ? 3 : 2) + stride; }

typedef struct {
  const view *v;
  uintptr_t input, output; /* the input may start in the padding */
  uint32_t inside;         /* a bit for each input column that is in the image */
  const vf32 *weights;
} column_job;

typedef vf32 partial_sums[MAX_TAPS][MAX_COLUMNS];

INLINE void store_row(const column_job *s, const view *v, const vf32 *sums, size_t y, layout l) {
  if (y >= v->y.outputs) return;
  const vf32 min = f_splat(v->shape->min), max = f_splat(v->shape->max);
  pixel_cursor pixels = {s->output + y * v->y.output_step, v->x.output_step};
  UNROLLED (j, l.columns) f_store(pixel_at(&pixels, j), f_clamp(sums[j], min, max));
}

/* Adds the input row under kernel row `phase` of output row `y`, which is `sums[0]`. Higher rows follow. */
INLINE void add_row(const column_job *s, const view *v, partial_sums sums, size_t y, size_t phase, layout l) {
  const size_t row = y * l.stride + phase - v->y.pad, last = partial_rows(l) - 1;
  if (row >= v->y.inputs) {
    if (phase != 0) return;
    store_row(s, v, sums[last], y - last, l);
    UNROLLED (j, l.columns) sums[0][j] = s->weights[0];
    return;
  }
  vf32 x[MAX_PIXELS];
  pixel_cursor pixels = {s->input + row * v->y.input_step, v->x.input_step};
  UNROLLED (q, pixels_across(l)) {
    const float *pixel = pixel_at(&pixels, q);
    const bool may_be_padding = q < l.taps / 2 || q + l.taps / 2 >= pixels_across(l);
    x[q] = !may_be_padding || s->inside >> q & 1 ? f_load(pixel) : f_splat(0);
    IN_REGISTER(x[q]);
  }
  const vf32 *weights = s->weights;
  OPAQUE(weights); /* load them again rather than spill them */
  UNROLLED (up, last + 1) {
    const size_t i = last - up, ky = i * l.stride + phase;
    if (ky == 0) {
      const vf32 bias = weights[0];
      UNROLLED (j, l.columns) sums[0][j] = bias;
    }
    if (ky >= l.taps || y - i >= v->y.outputs) continue;
    UNROLLED (kx, l.taps) {
      vf32 w = weights[1 + ky * l.taps + kx];
      IN_REGISTER(w);
      UNROLLED (j, l.columns) sums[i][j] = f_madd(sums[i][j], x[j * l.stride + kx], w);
    }
    if (ky == l.taps - 1) store_row(s, v, sums[i], y - i, l);
  }
}

INLINE void go_down(column_job s, layout l) {
  const view v = *s.v; /* a copy, which stores cannot alias */
  const size_t last = partial_rows(l) - 1;
  partial_sums sums;
  const vf32 bias = s.weights[0];
  UNROLLED (i, partial_rows(l))
    UNROLLED (j, l.columns) sums[i][j] = bias;
  for (size_t y = 0;; y++) {
    add_row(&s, &v, sums, y, 0, l);
    if (y == v.y.outputs - 1 + last) return;
    if (l.stride == 2) add_row(&s, &v, sums, y, 1, l);
    UNROLLED (j, l.columns)
      UNROLLED (i, last) sums[last - i][j] = sums[last - i - 1][j];
  }
}

INLINE void convolve_image(const view *v, size_t taps, size_t stride) {
  const size_t channels = v->shape->output_channels;
  for (size_t x = 0; x < v->x.outputs;) {
    const size_t columns = next_size(v->x.outputs - x, most_columns(taps, stride));
    column_job s = {.v = v,
                    .inside = inside_mask(&v->x, x * stride, (columns - 1) * stride + taps),
                    .weights = v->packed};
    for (size_t i = 0; i * LANES < channels; i++, s.weights += 1 + taps * taps) {
      const size_t at = bundle_offset(i, LANES, channels);
      s.input = (uintptr_t)v->input + (x * stride - v->x.pad) * v->x.input_step + at;
      s.output = (uintptr_t)v->output + x * v->x.output_step + at;
      WITH_CONSTANT(width, columns, min_size(MAX_COLUMNS, most_columns(taps, stride)),
                    go_down(s, (layout){taps, stride, width}));
    }
    x += columns;
  }
}

/* A function for each, so that each has the registers to itself. */
static void taps5_stride1(const view *v) { convolve_image(v, 5, 1); }
static void taps5_stride2(const view *v) { convolve_image(v, 5, 2); }
static void taps7_stride1(const view *v) { convolve_image(v, 7, 1); }
static void taps7_stride2(const view *v) { convolve_image(v, 7, 2); }

static void convolve_view(const view *v) {
  static void (*const by_taps_and_stride[][2])(const view *v) = {{taps5_stride1, taps5_stride2},
                                                                 {taps7_stride1, taps7_stride2}};
  by_taps_and_stride[v->x.taps == 7][v->x.stride - 1](v);
}

static bool columns_accepts(const kern_shape *s) {
  return (s->kernel_width == 5 || s->kernel_width == 7) && s->kernel_height == s->kernel_width &&
         s->stride_height == s->stride_width && s->stride_width <= 2 &&
         s->dilation_height == s->dilation_width &&
         s->max_pad_width <= s->kernel_width / 2 * s->dilation_width && s->multiplier == 1 &&
         s->finite_weights && s->output_channels >= LANES;
}
F32_PACKING(columns, LANES, LANES)

F32_KERNEL(dwconv_f32_columns, RANK_PATH, columns, convolve_view, .flags = SIMD_ARITHMETIC);
