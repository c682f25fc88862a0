/* f32 3x3 at stride 2, for pixels that map to the same L1 sets. It reads one row of inputs at a time, each
 * input once, and keeps the partial accumulators of the next row of outputs on the stack. A bundle is one
 * vector.
 *
 *   for each group of up to 16 bundles
 *     for each strip of up to 4 columns
 *       for each row of inputs
 *         for each bundle of the group: add the row to the accumulators */
#include "dwconv/f32/common.h"

enum { COLUMNS = 4, VECTORS = 16 };

typedef struct {
  const view *v;
  size_t x, edges;    /* `edges` is from padded_sides() */
  size_t first, last; /* where its first and last vectors lie in a pixel, in bytes */
  const vf32 *weights;
  vf32 *partial;
} strip_job;

/* Which of the kernel's rows a row of inputs lies under. The LAST for one row of outputs is also the FIRST
 * for the next. */
typedef enum { FIRST, MIDDLE, LAST } role;

INLINE void add_taps(vf32 *sums, const vf32 *x, const vf32 *weights, role ky, size_t columns) {
  UNROLLED (kx, 3) {
    vf32 weight = weights[1 + (size_t)3 * ky + kx];
    IN_REGISTER(weight);
    UNROLLED (j, columns) sums[j] = f_madd(sums[j], weight, x[2 * j + kx]);
  }
}

/* Padding is multiplied as zeros. */
INLINE void add_row(const strip_job *s, size_t y, role as, size_t columns) {
  static const float zeros[LANES];
  const view *v = s->v;
  const size_t row = 2 * y + as - v->y.pad, inside = row < v->y.inputs ? SIZE_MAX : 0;
  const uintptr_t input =
      inside ? (uintptr_t)v->input + row * v->y.input_step + (2 * s->x - v->x.pad) * v->x.input_step
             : (uintptr_t)zeros;
  const uintptr_t output = (uintptr_t)v->output + y * v->y.output_step + s->x * v->x.output_step;
  const size_t input_pixel = v->x.input_step & inside, output_pixel = v->x.output_step, edges = s->edges,
               last = s->last;
  const vf32 min = f_splat(v->shape->min), max = f_splat(v->shape->max), *weights = s->weights;
  vf32 *partial = s->partial;
  for (size_t at = s->first;; at = min_size(at + sizeof(vf32), last), weights += 10, partial += columns) {
    vf32 sums[COLUMNS], x[2 * COLUMNS + 1];
    pixel_cursor inputs = {input + (at & inside), input_pixel}, outputs = {output + at, output_pixel};
    UNROLLED (q, 2 * columns + 1) {
      const float *pixel = pixel_at(&inputs, q);
      x[q] = (q == 0 && edges & 1) || (q == 2 * columns && edges & 2) ? f_splat(0) : f_load(pixel);
      IN_REGISTER(x[q]);
    }
    if (as != FIRST) {
      UNROLLED (j, columns) sums[j] = partial[j];
      add_taps(sums, x, weights, as, columns);
    }
    if (as == LAST)
      UNROLLED (j, columns) f_store(pixel_at(&outputs, j), f_clamp(sums[j], min, max));
    if (as != MIDDLE) {
      const vf32 bias = weights[0];
      UNROLLED (j, columns) sums[j] = bias;
      add_taps(sums, x, weights, FIRST, columns);
    }
    UNROLLED (j, columns) partial[j] = sums[j];
    if (at == last) return;
  }
}

INLINE void go_down(const strip_job *s, size_t columns) {
  add_row(s, 0, FIRST, columns);
  for (size_t y = 0; y < s->v->y.outputs; y++) {
    add_row(s, y, MIDDLE, columns);
    add_row(s, y, LAST, columns);
  }
}

static void convolve_view(const view *v) {
  const size_t channels = v->shape->output_channels, vectors = divide_up(channels, LANES);
  const size_t most = even_part(vectors, VECTORS, 1);
  vf32 partial[VECTORS * COLUMNS];
  for (size_t first = 0; first < vectors; first += most) {
    strip_job s = {.v = v,
                   .first = bundle_offset(first, LANES, channels),
                   .last = bundle_offset(first + most - 1, LANES, channels),
                   .weights = (const vf32 *)v->packed + 10 * first,
                   .partial = partial};
    while (s.x < v->x.outputs) {
      const size_t columns = next_size(v->x.outputs - s.x, COLUMNS);
      s.edges = padded_sides(&v->x, s.x, columns);
      WITH_CONSTANT(width, columns, COLUMNS, go_down(&s, width));
      s.x += columns;
    }
  }
}

static bool strips_accepts(const kern_shape *shape) {
  return fits_3x3(shape, LANES) && view_stride(shape) == 2;
}
F32_PACKING(strips, LANES, LANES)

F32_KERNEL(dwconv_f32_3x3_strips, RANK_PATH, strips, convolve_view, .flags = SIMD_ARITHMETIC);
