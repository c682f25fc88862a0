/* f32 3x3 for images in a near cache, with 32 registers. The weights and the partial accumulators of the next
 * rows stay in registers, so each input is loaded once and nothing else is. A bundle is one vector.
 *
 *   for each strip of up to 7 columns
 *     for each bundle
 *       for each row of inputs: add it to its rows of outputs, and store the row that is finished
 *
 * The delayed variant holds a bundle's outputs on the stack, and stores them while it computes the
 * next bundle. */
#include "dwconv/f32/common.h"

enum { COLUMNS = 7, HELD_ROWS = 20 };

typedef struct {
  uintptr_t input, output;
  size_t input_row, input_pixel, output_row, output_pixel;
  size_t first, end; /* the padded rows that are in the image */
  size_t edges;      /* from padded_sides() */
  bool ends_on_padding;
  float min, max;
  const vf32 *weights;
  vf32 (*held)[COLUMNS]; /* if set, new outputs wait here, and `output` is where the waiting ones go */
} column_job;

typedef struct {
  vf32 bias, w[9], min, max;
  vf32 partial[2][COLUMNS]; /* the next row of outputs, and at stride 1 the one below it */
} registers;

INLINE vf32 take_pixel(const column_job *s, pixel_cursor *inputs, size_t q, size_t width) {
  const float *pixel = pixel_at(inputs, q);
  vf32 x = (q == 0 && s->edges & 1) || (q == width - 1 && s->edges & 2) ? f_splat(0) : f_load(pixel);
  IN_REGISTER(x);
  return x;
}

INLINE void put_pixel(const column_job *s, const registers *r, pixel_cursor *outputs, size_t j, bool delays) {
  const vf32 result = f_clamp(r->partial[0][j], r->min, r->max);
  f_store(pixel_at(outputs, j), delays ? s->held[0][j] : result);
  if (delays) s->held[0][j] = result;
}

/* At stride 2, an odd row is the middle of one row of windows. */
INLINE void add_middle_row(const column_job *s, registers *r, size_t columns) {
  pixel_cursor inputs = {s->input, s->input_pixel};
  UNROLLED (q, 2 * columns + 1) {
    const vf32 x = take_pixel(s, &inputs, q, 2 * columns + 1);
    UNROLLED (j, columns)
      if (q - 2 * j < 3) r->partial[0][j] = f_madd(r->partial[0][j], x, r->w[3 + q - 2 * j]);
  }
}

/* Any other row ends one row of outputs and begins another. */
INLINE void add_row(const column_job *s, registers *r, size_t stride, size_t columns, bool stores,
                    bool delays) {
  const size_t width = (columns - 1) * stride + 3;
  pixel_cursor inputs = {s->input, s->input_pixel}, outputs = {s->output, s->output_pixel};
  vf32 fresh[COLUMNS];
  UNROLLED (q, width) {
    const vf32 x = take_pixel(s, &inputs, q, width);
    UNROLLED (j, columns) {
      const size_t kx = q - j * stride;
      if (kx >= 3) continue;
      UNROLLED (i, 3 - stride) r->partial[i][j] = f_madd(r->partial[i][j], x, r->w[3 * (2 - i) + kx]);
      fresh[j] = f_madd(kx ? fresh[j] : r->bias, x, r->w[kx]);
      if (kx < 2) continue;
      if (stores) put_pixel(s, r, &outputs, j, delays);
      r->partial[0][j] = stride == 1 ? r->partial[1][j] : fresh[j];
      r->partial[1][j] = fresh[j];
    }
  }
}

INLINE void go_down(column_job s, size_t stride, size_t columns, bool delays) {
  registers r;
  r.bias = s.weights[0];
  r.min = f_splat(s.min);
  r.max = f_splat(s.max);
  UNROLLED (i, 9) {
    r.w[i] = s.weights[1 + i];
    IN_REGISTER(r.w[i]);
  }
  UNROLLED (j, columns) r.partial[0][j] = r.partial[1][j] = r.bias;
  for (size_t row = s.first; row < s.end; row++, s.input += s.input_row) {
    if (row % stride) {
      add_middle_row(&s, &r, columns);
      continue;
    }
    add_row(&s, &r, stride, columns, row >= 2, delays);
    if (row < 2) continue;
    s.output += s.output_row;
    if (delays) s.held++;
  }
  pixel_cursor outputs = {s.output, s.output_pixel};
  if (s.ends_on_padding)
    UNROLLED (j, columns) put_pixel(&s, &r, &outputs, j, delays);
}

NOINLINE void convolve_strip(const column_job *s, size_t stride, size_t columns) {
  if (s->held)
    WITH_CONSTANT(width, columns, COLUMNS, go_down(*s, 1, width, true));
  else if (stride == 1)
    WITH_CONSTANT(width, columns, COLUMNS, go_down(*s, 1, width, false));
  else
    WITH_CONSTANT(width, columns, COLUMNS, go_down(*s, 2, width, false));
}

static void convolve_channels(column_job s, size_t stride, size_t columns, size_t channels) {
  const column_job first = s;
  for (size_t i = 0; i * LANES < channels; i++, s.weights += 10) {
    s.input = first.input + bundle_offset(i, LANES, channels);
    s.output = first.output + bundle_offset(i, LANES, channels);
    convolve_strip(&s, stride, columns);
  }
}

/* The same at stride 1, with each bundle's outputs stored while the next bundle is computed. */
static void convolve_channels_delayed(column_job s, size_t columns, size_t rows, size_t channels) {
  vf32 held[HELD_ROWS][COLUMNS];
  const column_job first = s;
  s.output = (uintptr_t)held;
  s.output_row = sizeof held[0];
  s.output_pixel = sizeof held[0][0];
  convolve_strip(&s, 1, columns);
  s = first;
  s.held = held;
  size_t i = 1;
  for (; i * LANES < channels; i++) {
    s.weights += 10;
    s.input = first.input + bundle_offset(i, LANES, channels);
    s.output = first.output + bundle_offset(i - 1, LANES, channels);
    convolve_strip(&s, 1, columns);
  }
  for (size_t y = 0; y < rows; y++) {
    pixel_cursor outputs = {first.output + y * s.output_row + bundle_offset(i - 1, LANES, channels),
                            s.output_pixel};
    UNROLLED (j, COLUMNS)
      if (j < columns) f_store(pixel_at(&outputs, j), held[y][j]);
  }
}

static void convolve_band(const view *v, size_t y, size_t rows, bool delays) {
  const size_t stride = v->x.stride, channels = v->shape->output_channels;
  column_job s = {.input_row = v->y.input_step,
                  .input_pixel = v->x.input_step,
                  .output_row = v->y.output_step,
                  .output_pixel = v->x.output_step,
                  .first = starts_on_padding(&v->y, y),
                  .ends_on_padding = ends_on_padding(&v->y, y + rows - 1),
                  .min = v->shape->min,
                  .max = v->shape->max,
                  .weights = v->packed};
  s.end = (rows - 1) * stride + 3 - s.ends_on_padding;
  const uintptr_t input = (uintptr_t)v->input + (y * stride + s.first - v->y.pad) * s.input_row,
                  output = (uintptr_t)v->output + y * s.output_row;
  for (size_t x = 0; x < v->x.outputs;) {
    const size_t columns = next_size(v->x.outputs - x, COLUMNS);
    s.edges = padded_sides(&v->x, x, columns);
    s.input = input + (x * stride - v->x.pad) * s.input_pixel;
    s.output = output + x * s.output_pixel;
    if (delays)
      convolve_channels_delayed(s, columns, rows, channels);
    else
      convolve_channels(s, stride, columns, channels);
    x += columns;
  }
}

static void convolve_view(const view *v) { convolve_band(v, 0, v->y.outputs, false); }

static void convolve_view_delayed(const view *v) {
  const size_t most = even_part(v->y.outputs, HELD_ROWS, 1);
  for (size_t y = 0; y < v->y.outputs; y += most) convolve_band(v, y, min_size(most, v->y.outputs - y), true);
}

static bool columns_accepts(const kern_shape *shape) { return fits_3x3(shape, LANES); }
static bool delayed_accepts(const kern_shape *shape) {
  return columns_accepts(shape) && view_stride(shape) == 1;
}
F32_PACKING(columns, LANES, LANES)
F32_PACKING(delayed, LANES, LANES)

F32_KERNEL(dwconv_f32_3x3_columns, RANK_PATH, columns, convolve_view, .flags = SIMD_ARITHMETIC);
F32_KERNEL(dwconv_f32_3x3_columns_delayed, RANK_PATH, delayed, convolve_view_delayed,
           .flags = SIMD_ARITHMETIC);
