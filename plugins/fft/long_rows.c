/* FFT, as plugin.h defines it, on one row at a time. So a stream's single frame fills the vectors too, and a
 * long row stays in L1. This is the four-step method: the row is a matrix that is LANES points wide.
 *
 *   for each row
 *     transform the matrix's columns
 *     multiply the point in line k and column c by root k * c, its twiddle factor
 *     for each LANES lines: transpose them, and transform them too
 *     result c of line k is output k + c * lines
 *
 * The scratch holds the matrix, and then the twiddle factors. */
#include "fft/butterflies.h"

/* ---- Between LANES complex values and a point ---- */

/* The shuffles stay within pieces, so the values are out of order. */
INLINE size_t index_in_lane(size_t lane) { return lane / 4 * 2 + lane % 2 + lane / 2 % 2 * (LANES / 2); }

INLINE point load_point(const float *from) {
  const vf32 low = f_load(from), high = f_load(from + LANES);
  return (point){unzip(low, high, 0, sizeof(float)), unzip(low, high, 1, sizeof(float))};
}

INLINE void store_half(float *to, point p, size_t half) {
  f_store(to + half * LANES, zip(p.real, p.imaginary, half, sizeof(float)));
}

INLINE void store_point(float *to, point p) {
  UNROLLED (half, 2) store_half(to, p, half);
}

/* In that order of the lanes, this reverses the values too. */
INLINE point with_lanes_reversed(point p) {
  return (point){reverse_lanes(p.real), reverse_lanes(p.imaginary)};
}

/* ---- The steps ---- */

static void gather_twiddles(const float *roots, size_t step, size_t lines, point *twiddles) {
  float *to = (float *)twiddles;
  for (size_t k = 0; k < lines; k++)
    for (size_t column = 0; column < LANES; column++, to += 2)
      memcpy(to, roots + k * column * step, 2 * sizeof *to);
  for (size_t k = 0; k < lines; k++) twiddles[k] = load_point((const float *)&twiddles[k]);
}

INLINE size_t with_bits_reversed(size_t column) {
  size_t reversed = 0;
  UNROLLED (bit, doublings_in(LANES)) reversed = 2 * reversed + (column >> bit & 1);
  return reversed;
}

/* Of one part, real or imaginary, of LANES lines: a vector for each column, in the order that transform_few
 * takes. */
INLINE void transpose_lines(const vf32 *from, vf32 *to) {
  UNROLLED (piece, PIECES) {
    vf32 v[MOST_ZIPPED];
    UNROLLED (i, 4)
      v[i] = load_pieces((const char *)&from[2 * index_in_lane(i)] + piece * PIECE, 2 * sizeof(point));
    zip_all(v, 4, 2, sizeof(float), false);
    UNROLLED (i, 4) to[2 * with_bits_reversed(index_in_lane(4 * piece + i))] = v[i];
  }
}

static void transform_row(const float *input, size_t lines, const float *roots, size_t step, point *z,
                          const point *twiddles, float *output) {
  for (size_t line = 0, reversed = 0; line < lines; reversed = next_reversed(reversed, line++, lines))
    z[reversed] = load_point(input + 2 * line * LANES);
  fft_transform(z, lines, roots, step * LANES);
  for (size_t k = 1; k < lines; k++) z[k] = turned(z[k], twiddles[k]);
  /* A matrix with half as many lines as lanes is followed by its twiddle factors. Those fill the other lanes,
   * whose results are dropped. */
  for (size_t k = 0; k < lines; k += LANES) {
    point columns[LANES];
    transpose_lines(&z[k].real, &columns->real);
    transpose_lines(&z[k].imaginary, &columns->imaginary);
    transform_few(columns, LANES, roots, step * lines);
    UNROLLED (c, LANES) {
      store_half(output + 2 * (k + c * lines), columns[c], 0);
      if (lines >= LANES) store_half(output + 2 * (k + c * lines), columns[c], 1);
    }
  }
}

/* This makes one more point. The middle one is its own partner, and only changes its sign. */
static void untangle(float *row, size_t count, const float *roots) {
  memcpy(row + 2 * count, row, 2 * sizeof *row);
  row[count + 1] = -row[count + 1];
  for (size_t k = 0; k < count / 2; k += LANES) {
    float *partners = row + 2 * (count - k - (LANES - 1));
    point front = load_point(row + 2 * k), back = with_lanes_reversed(load_point(partners));
    untangle_pair(&front, &back, load_point(roots + 2 * k));
    store_point(row + 2 * k, front);
    store_point(partners, with_lanes_reversed(back));
  }
}

static void run(const kern_call *call) {
  const kern_fft_args *args = (const kern_fft_args *)call;
  const bool is_real = !call->shape->is_complex;
  const size_t count = points_of(call->shape), lines = count / LANES, step = root_step(call->shape);
  point *z = call->scratch, *twiddles = z + lines;
  gather_twiddles(args->roots, step, lines, twiddles);
  const size_t pitch = 2 * (count + is_real);
  /* Untangling lags by a row, or its unaligned loads would wait for the stores before them. */
  for (size_t row = 0; row <= args->rows; row++) {
    if (row < args->rows)
      transform_row(args->input + row * 2 * count, lines, args->roots, step, z, twiddles,
                    args->output + row * pitch);
    if (is_real && row > 0) untangle(args->output + (row - 1) * pitch, count, args->roots);
  }
}

static bool accepts(const kern_shape *shape) {
  return points_of(kern_extended(shape)) / LANES >= max_size(LANES / 2, 4);
}

static size_t scratch_size(const kern_shape *shape) {
  return 2 * (points_of(kern_extended(shape)) / LANES) * sizeof(point);
}

const kern_kernel fft_long = {KERNEL("fft_long", FFT, RANK_ALTERNATIVE),
                              .types = F32_TYPE,
                              .flags = SIMD_ARITHMETIC,
                              .accepts = accepts,
                              .run = run,
                              .scratch_size = scratch_size};
