/* The strips' loops in C, for which 32 registers leave room. Padding is multiplied as zeros. */
#include "dwconv_f32_strips.h"

enum { VECTORS = BLOCK / LANES };

/* One row of a strip's inputs. A row of padding stays on a block of zeros. */
typedef struct {
  uintptr_t at, ahead;
  size_t pixel_step, step_mask;
} source;

INLINE source source_of(const strip *s, size_t row, bool is_padding) {
  static const float zeros[BLOCK];
  if (is_padding) return (source){(uintptr_t)zeros, (uintptr_t)zeros, 0, 0};
  return (source){s->input + row * s->input_row, s->ahead + row * s->input_row, s->input_pixel, SIZE_MAX};
}

INLINE void advance(source *row, const step *by) {
  row->at += by->input & row->step_mask;
  row->ahead += by->ahead & row->step_mask;
}

typedef struct {
  size_t stride, columns, pixels, edges;
} layout;

INLINE void read_row(vf32 x[PIXELS], source row, size_t vector, layout l) {
  walk pixels = {row.at + vector * sizeof(vf32), row.pixel_step}, later = {row.ahead, row.pixel_step};
  UNROLLED (q, l.pixels) {
    const float *pixel = pixel_at(&pixels, q);
    x[q] = (q == 0 && l.edges & 1) || (q == l.pixels - 1 && l.edges & 2) ? f_splat(0) : f_load(pixel);
    IN_REGISTER(x[q]);
    if (vector == 0) prefetch(pixel_at(&later, q), 0);
  }
}

INLINE void add_taps(vf32 sums[COLUMNS_1], const vf32 x[PIXELS], const vf32 *weights, size_t ky, layout l) {
  UNROLLED (kx, 3) {
    vf32 weight = weights[1 + 3 * ky + kx];
    IN_REGISTER(weight);
    UNROLLED (j, l.columns) sums[j] = f_madd(sums[j], weight, x[j * l.stride + kx]);
  }
}

INLINE void add_kept_row(vf32 sums[COLUMNS_1], const vf32 *kept, const vf32 *weights, size_t ky, layout l) {
  vf32 x[PIXELS];
  UNROLLED (q, l.pixels) {
    x[q] = kept[q];
    IN_REGISTER(x[q]);
  }
  add_taps(sums, x, weights, ky, l);
}

/* Reads the last row of the windows of output row `y`, and at stride 2 also their middle one. Without
 * `has_outputs`, it only fills what is kept. */
INLINE void pass(const strip *s, source middle, source last, uintptr_t output, vf32 *kept,
                 const vf32 *kept_later, layout l, bool has_outputs) {
  const vf32 min = f_splat(s->min), max = f_splat(s->max), *weights = s->weights;
  const size_t output_pixel = s->output_pixel;
  for (const step *by = s->steps, *end = s->steps_end; by < end; by++, weights += (size_t)10 * VECTORS) {
    UNROLLED (vector, VECTORS) {
      const vf32 *w = weights + 10 * vector, bias = w[0];
      vf32 sums[COLUMNS_1], x[PIXELS];
      if (has_outputs)
        UNROLLED (j, l.columns) sums[j] = l.stride == 1 ? bias : kept[j];
      if (has_outputs && l.stride == 1) {
        add_kept_row(sums, kept, w, 0, l);
        add_kept_row(sums, kept_later, w, 1, l);
      } else if (has_outputs) {
        read_row(x, middle, vector, l);
        add_taps(sums, x, w, 1, l);
      }
      read_row(x, last, vector, l);
      if (has_outputs) {
        add_taps(sums, x, w, 2, l);
        walk pixels = {output + vector * sizeof(vf32), output_pixel};
        UNROLLED (j, l.columns) f_store(pixel_at(&pixels, j), f_clamp(sums[j], min, max));
      }
      if (l.stride == 1) {
        UNROLLED (q, l.pixels) kept[q] = x[q];
        kept += l.pixels;
        kept_later += l.pixels;
      } else {
        UNROLLED (j, l.columns) sums[j] = bias;
        add_taps(sums, x, w, 0, l);
        UNROLLED (j, l.columns) kept[j] = sums[j];
        kept += l.columns;
      }
    }
    advance(&middle, by);
    advance(&last, by);
    output += by->output;
  }
}

INLINE void walk_down(const strip *s, size_t stride, size_t columns, size_t edges) {
  const layout l = {stride, columns, (columns - 1) * stride + 3, edges};
  /* Of the first window, counted from s->input. */
  const size_t top = stride == 1 ? 0 - (size_t)s->top_is_padding : 1;
  for (size_t i = 0; i < 3 - stride; i++) {
    const source row = source_of(s, top + i, i == 0 && s->top_is_padding);
    pass(s, row, row, 0, s->kept[i], s->kept[i], l, false);
  }
  for (size_t y = 0; y < s->rows; y++) {
    const size_t upper = stride == 1 ? y % 2 : 0;
    pass(s, source_of(s, top + y * stride + 1, false),
         source_of(s, top + y * stride + 2, y + 1 == s->rows && s->bottom_is_padding),
         s->output + y * s->output_row, s->kept[upper], s->kept[1 - upper], l, true);
  }
}

static void convolve_strip(strip *s, size_t stride, size_t columns, size_t edges) {
  if (stride == 1)
    WITH_CONSTANT(width, columns, COLUMNS_1, walk_down(s, 1, width, edges));
  else
    WITH_CONSTANT(width, columns, COLUMNS_2, walk_down(s, 2, width, edges));
}

static void strips_run(const kern_dwconv_args *args) { for_each_view(args, convolve_strips); }

const kern_kernel dwconv_f32_3x3_strips = F32_KERNEL("dwconv_f32_3x3_strips", RANK_TUNED - 3, 0, strips);
