/* f32 3x3 for images that are in the caches. It walks down a few columns of one vector of channels, with the
 * weights and the begun sums in registers, so each input is loaded once and nothing else is. Hardware
 * prefetch follows each load from row to row. */
#include "../kernels/dwconv_f32.h"
#include "walks.h"

enum { COLUMNS = 7, HELD_ROWS = 20 };

typedef struct {
  uintptr_t input, output;
  size_t input_row, input_pixel, output_row, output_pixel;
  size_t first, end; /* the padded rows that are in the image */
  size_t edges;      /* from padded_sides() */
  bool ends_on_padding;
  float min, max;
  const vf32 *weights;
  vf32 (*held)[COLUMNS]; /* if set, results wait here, and `output` is for those that did */
} strip;

typedef struct {
  vf32 bias, w[9], min, max;
  vf32 begun[2][COLUMNS]; /* the next row of outputs, and at stride 1 the one below it */
} registers;

INLINE vf32 take_pixel(const strip *s, walk *inputs, size_t q, size_t width) {
  const float *pixel = pixel_at(inputs, q);
  vf32 x = (q == 0 && s->edges & 1) || (q == width - 1 && s->edges & 2) ? f_splat(0) : f_load(pixel);
  IN_REGISTER(x);
  return x;
}

INLINE void put_pixel(const strip *s, const registers *r, walk *outputs, size_t j, bool lags) {
  const vf32 result = f_clamp(r->begun[0][j], r->min, r->max);
  f_store(pixel_at(outputs, j), lags ? s->held[0][j] : result);
  if (lags) s->held[0][j] = result;
}

/* At stride 2, an odd row is the middle of one row of windows. */
INLINE void add_middle_row(const strip *s, registers *r, size_t columns) {
  walk inputs = {s->input, s->input_pixel};
  UNROLLED (q, 2 * columns + 1) {
    const vf32 x = take_pixel(s, &inputs, q, 2 * columns + 1);
    UNROLLED (j, columns)
      if (q - 2 * j < 3) r->begun[0][j] = f_madd(r->begun[0][j], x, r->w[3 + q - 2 * j]);
  }
}

/* Any other row ends one row of outputs and begins another. */
INLINE void add_row(const strip *s, registers *r, size_t stride, size_t columns, bool stores, bool lags) {
  const size_t width = (columns - 1) * stride + 3;
  walk inputs = {s->input, s->input_pixel}, outputs = {s->output, s->output_pixel};
  vf32 fresh[COLUMNS];
  UNROLLED (q, width) {
    const vf32 x = take_pixel(s, &inputs, q, width);
    UNROLLED (j, columns) {
      const size_t kx = q - j * stride;
      if (kx >= 3) continue;
      UNROLLED (i, 3 - stride) r->begun[i][j] = f_madd(r->begun[i][j], x, r->w[3 * (2 - i) + kx]);
      fresh[j] = f_madd(kx ? fresh[j] : r->bias, x, r->w[kx]);
      if (kx < 2) continue;
      if (stores) put_pixel(s, r, &outputs, j, lags);
      r->begun[0][j] = stride == 1 ? r->begun[1][j] : fresh[j];
      r->begun[1][j] = fresh[j];
    }
  }
}

INLINE void walk_down(strip s, size_t stride, size_t columns, bool lags) {
  registers r;
  r.bias = s.weights[0];
  r.min = f_splat(s.min);
  r.max = f_splat(s.max);
  UNROLLED (i, 9) {
    r.w[i] = s.weights[1 + i];
    IN_REGISTER(r.w[i]);
  }
  UNROLLED (j, columns) r.begun[0][j] = r.begun[1][j] = r.bias;
  for (size_t row = s.first; row < s.end; row++, s.input += s.input_row) {
    if (row % stride) {
      add_middle_row(&s, &r, columns);
      continue;
    }
    add_row(&s, &r, stride, columns, row >= 2, lags);
    if (row < 2) continue;
    s.output += s.output_row;
    if (lags) s.held++;
  }
  walk outputs = {s.output, s.output_pixel};
  if (s.ends_on_padding)
    UNROLLED (j, columns) put_pixel(&s, &r, &outputs, j, lags);
}

NOINLINE void convolve_strip(const strip *s, size_t stride, size_t columns) {
  if (s->held)
    WITH_CONSTANT(width, columns, COLUMNS, walk_down(*s, 1, width, true));
  else if (stride == 1)
    WITH_CONSTANT(width, columns, COLUMNS, walk_down(*s, 1, width, false));
  else
    WITH_CONSTANT(width, columns, COLUMNS, walk_down(*s, 2, width, false));
}

static void convolve_channels(strip s, size_t stride, size_t columns, size_t channels) {
  const strip first = s;
  for (size_t i = 0; i * LANES < channels; i++, s.weights += 10) {
    s.input = first.input + block_offset(i, LANES, channels);
    s.output = first.output + block_offset(i, LANES, channels);
    convolve_strip(&s, stride, columns);
  }
}

/* The same at stride 1, with each vector of channels stored during the next one's walk. */
static void convolve_channels_lagging(strip s, size_t columns, size_t rows, size_t channels) {
  vf32 held[HELD_ROWS][COLUMNS];
  const strip first = s;
  s.output = (uintptr_t)held;
  s.output_row = sizeof held[0];
  s.output_pixel = sizeof held[0][0];
  convolve_strip(&s, 1, columns);
  s = first;
  s.held = held;
  size_t i = 1;
  for (; i * LANES < channels; i++) {
    s.weights += 10;
    s.input = first.input + block_offset(i, LANES, channels);
    s.output = first.output + block_offset(i - 1, LANES, channels);
    convolve_strip(&s, 1, columns);
  }
  for (size_t y = 0; y < rows; y++) {
    walk outputs = {first.output + y * s.output_row + block_offset(i - 1, LANES, channels), s.output_pixel};
    UNROLLED (j, COLUMNS)
      if (j < columns) f_store(pixel_at(&outputs, j), held[y][j]);
  }
}

static void walk_band(const view *v, size_t y, size_t rows, bool lags) {
  const size_t stride = v->x.stride, channels = v->shape->output_channels;
  strip s = {.input_row = v->y.input_step,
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
    if (lags)
      convolve_channels_lagging(s, columns, rows, channels);
    else
      convolve_channels(s, stride, columns, channels);
    x += columns;
  }
}

/* If pixels are whole or half pages and the tensors are aligned alike, all of a walk's loads and stores have
 * the same offsets in their pages. That doubles its time, unless the stores lag. */
static bool stores_meet_loads(const view *v) {
  enum { HALF_PAGE = 2048 };
  const size_t apart = (uintptr_t)v->output - (uintptr_t)v->input + CACHE_LINE / 2;
  return (v->x.input_step | v->x.output_step) % HALF_PAGE == 0 && apart % HALF_PAGE < CACHE_LINE;
}

void walk_columns(const view *v) {
  const bool lags = v->x.stride == 1 && stores_meet_loads(v);
  const size_t most = lags ? even_part(v->y.outputs, HELD_ROWS, 1) : v->y.outputs;
  for (size_t y = 0; y < v->y.outputs; y += most) walk_band(v, y, min_size(most, v->y.outputs - y), lags);
}
