/* FFT, as plugin.h defines it. Each lane has a row of its own, so a butterfly needs no shuffle. A real row of
 * n values is taken as n / 2 complex ones, whose transform is then untangled.
 *
 *   for each vector of rows
 *     transpose them into the scratch, in the order of the indices' reversed bits
 *     for each length: join every four neighbouring transforms into one
 *     transpose them back
 *
 * The scratch holds a vector of real parts and one of imaginary parts for each point. */
#include "kernel.h"
#include "transpose/planes.h"

typedef struct {
  vf32 real, imaginary;
} point;

INLINE point plus(point a, point b) {
  return (point){f_add(a.real, b.real), f_add(a.imaginary, b.imaginary)};
}
INLINE point minus(point a, point b) {
  return (point){f_sub(a.real, b.real), f_sub(a.imaginary, b.imaginary)};
}
INLINE point plus_i_times(point a, point b) {
  return (point){f_sub(a.real, b.imaginary), f_add(a.imaginary, b.real)};
}
INLINE point minus_i_times(point a, point b) {
  return (point){f_add(a.real, b.imaginary), f_sub(a.imaginary, b.real)};
}
INLINE point turned(point a, const float *root) {
  const vf32 cosine = f_splat(root[0]), sine = f_splat(root[1]);
  return (point){f_madd(f_mul(a.real, cosine), a.imaginary, -sine),
                 f_madd(f_mul(a.real, sine), a.imaginary, cosine)};
}

/* ---- Between rows and points. A piece of a row is two points ---- */

/* Where there are too few rows, the last stands in for the others, and gets their equal results. */
INLINE size_t row_of_lane(size_t lane, size_t rows) { return min_size(lane, rows - 1); }

static void take_rows(const float *input, size_t rows, size_t count, point *z) {
  const float *from[LANES];
  UNROLLED (lane, LANES) from[lane] = input + row_of_lane(lane, rows) * 2 * count;
  for (size_t j = 0, reversed = 0; j < count; j += 2) {
    vf32 v[MOST_ZIPPED];
    UNROLLED (i, 4) {
      const char *pieces[PIECES];
      UNROLLED (piece, PIECES) pieces[piece] = (const char *)(from[4 * piece + i] + 2 * j);
      v[i] = gather_pieces(pieces);
    }
    zip_all(v, 4, 2, sizeof(float), false);
    z[reversed] = (point){v[0], v[1]};
    z[reversed + count / 2] = (point){v[2], v[3]};
    reversed ^= count / 2 - (count / 4 >> __builtin_ctzl(~(j / 2))); /* counts up from its highest bit */
  }
}

static void give_rows(const point *z, size_t rows, size_t count, float *output) {
  float *to[LANES];
  UNROLLED (lane, LANES) to[lane] = output + row_of_lane(lane, rows) * 2 * count;
  for (size_t next = 0; next < count; next += 2) {
    const size_t j = min_size(next, count - 2);
    vf32 v[MOST_ZIPPED] = {z[j].real, z[j].imaginary, z[j + 1].real, z[j + 1].imaginary};
    zip_all(v, 4, 2, sizeof(float), false);
    UNROLLED (lane, LANES) memcpy(to[lane] + 2 * j, (const char *)&v[lane % 4] + lane / 4 * PIECE, PIECE);
  }
}

/* ---- Butterflies ---- */

/* Joins four transforms of `quarter` points. Their roots lie `step` floats apart. */
INLINE void join_four(point *z, size_t quarter, const float *roots, size_t step) {
  for (size_t k = 0; k < quarter; k++, z++) {
    const point a = z[0], b = quarter == 1 ? z[1] : turned(z[quarter], roots + 2 * k * step),
                c = quarter == 1 ? z[2] : turned(z[2 * quarter], roots + k * step),
                d = quarter == 1 ? z[3] : turned(z[3 * quarter], roots + 3 * k * step);
    const point even_sum = plus(a, b), even_difference = minus(a, b), odd_sum = plus(c, d),
                odd_difference = minus(c, d);
    z[0] = plus(even_sum, odd_sum);
    z[quarter] = minus_i_times(even_difference, odd_difference);
    z[2 * quarter] = minus(even_sum, odd_sum);
    z[3 * quarter] = plus_i_times(even_difference, odd_difference);
  }
}

/* Each quarter is finished first, while it is in the nearest cache that can hold it. */
// NOLINTNEXTLINE(misc-no-recursion): it is as deep as the count has pairs of bits
static void transform(point *z, size_t count, const float *roots, size_t step) {
  const size_t quarter = count / 4;
  for (point *part = z; part < z + count; part += quarter)
    if (quarter > 4) {
      transform(part, quarter, roots, 4 * step);
    } else if (quarter == 4) {
      join_four(part, 1, roots, 0);
    } else if (quarter == 2) {
      const point a = part[0], b = part[1];
      part[0] = plus(a, b), part[1] = minus(a, b);
    }
  join_four(z, quarter, roots, step);
}

/* The real parts were the even inputs and the imaginary parts the odd ones. Their own transforms follow from
 * points k and count - k, and are joined. That makes one more point. */
static void untangle(point *z, size_t count, const float *roots) {
  const vf32 half = f_splat(0.5f);
  z[count] = z[0];
  for (size_t k = 0; k <= count / 2; k++) {
    const point a = {f_mul(z[k].real, half), f_mul(z[k].imaginary, half)},
                b = {f_mul(z[count - k].real, half), f_mul(z[count - k].imaginary, -half)};
    const point even = plus(a, b), odd = turned(minus(a, b), roots + 2 * k);
    z[count - k] = (point){f_sub(even.real, odd.imaginary), f_sub(-even.imaginary, odd.real)};
    z[k] = minus_i_times(even, odd);
  }
}

INLINE size_t points_of(const kern_extended_shape *s) { return s->is_complex ? s->length : s->length / 2; }

static void run(const kern_call *call) {
  const kern_fft_args *args = (const kern_fft_args *)call;
  const bool is_real = !call->shape->is_complex;
  const size_t count = points_of(call->shape), outputs = count + is_real;
  point *z = call->scratch;
  for (size_t row = 0; row < args->rows; row += LANES) {
    take_rows(args->input + row * 2 * count, args->rows - row, count, z);
    transform(z, count, args->roots, is_real ? 4 : 2);
    if (is_real) untangle(z, count, args->roots);
    give_rows(z, args->rows - row, outputs, args->output + row * 2 * outputs);
  }
}

static bool accepts(const kern_shape *shape) { return points_of(kern_extended(shape)) >= 4; }
static size_t scratch_size(const kern_shape *shape) {
  return (points_of(kern_extended(shape)) + 1) * sizeof(point);
}

const kern_kernel fft = {KERNEL("fft", FFT, RANK_GENERAL),
                         .types = F32_TYPE,
                         .flags = SIMD_ARITHMETIC,
                         .accepts = accepts,
                         .run = run,
                         .scratch_size = scratch_size};
