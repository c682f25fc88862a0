/* FFT, as plugin.h defines it, with a row in each lane.
 *
 *   for each vector of rows
 *     transpose them into the scratch, in the order of the indices' reversed bits
 *     transform them
 *     transpose them back */
#include "fft/butterflies.h"

/* Where there are too few rows, the last stands in for the others, and gets their equal results. */
INLINE size_t row_of_lane(size_t lane, size_t rows) { return min_size(lane, rows - 1); }

/* A piece of a row is two points. */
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
    reversed = next_reversed(reversed, j / 2, count / 2);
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

/* This makes one more point. */
static void untangle(point *z, size_t count, const float *roots) {
  z[count] = z[0];
  for (size_t k = 0; k <= count / 2; k++) untangle_pair(&z[k], &z[count - k], in_all_lanes(roots + 2 * k));
}

static void run(const kern_call *call) {
  const kern_fft_args *args = (const kern_fft_args *)call;
  const bool is_real = !call->shape->is_complex;
  const size_t count = points_of(call->shape), outputs = count + is_real;
  point *z = call->scratch;
  for (size_t row = 0; row < args->rows; row += LANES) {
    take_rows(args->input + row * 2 * count, args->rows - row, count, z);
    fft_transform(z, count, args->roots, root_step(call->shape));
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
