/* Rounds both sides of a product of floats to 16-bit integers. By Cauchy and Schwarz, a sum cannot leave 32
 * bits while both L2 norms are under 2^15.5. Partial sums may wrap. So each row and each column is scaled to
 * that norm, or lower if an element would be too large. */
#pragma once

#include "simd/across_lanes.h"
#include "simd/widening.h"

#include <math.h>

#define NORM 46250.0f /* which leaves room for what rounding adds */
enum { ROWS_TOGETHER = 4 };

/* What one step stands for, so that no element has more than `limit` of them. */
INLINE vf32 step_for(vf32 sum_of_squares, vf32 largest, float limit) {
  return f_max(f_mul(f_square_root(sum_of_squares), f_splat(1 / NORM)), f_mul(largest, f_splat(1 / limit)));
}

INLINE vf32 reciprocal_or_zero(vf32 x) { return f_select(x > 0, f_splat(1) / x, f_splat(0)); }

/* Rows of floats, each first multiplied by the same factors. */
typedef struct {
  const float *first;
  size_t stride, depth; /* which is at least Q_BUNDLE */
  /* One for each input. Then come those of the last vector again, with 0 where it overlaps the one before. */
  const float *factors;
  float limit; /* of a rounded element */
} float_rows;

/* For a row whose squares floats cannot hold. One infinity stays one, with its sign. */
NOINLINE float round_extreme_row(const float_rows *rows, const float *x, int16_t *to) {
  double sum = 0, largest = 0;
  size_t infinities = 0;
  for (size_t k = 0; k < rows->depth; k++) {
    const double value = (double)x[k] * rows->factors[k];
    sum += value * value, largest = fmax(largest, fabs(value));
    infinities += isinf(value) != 0;
  }
  const double step = isnan(sum) || infinities > 1 ? NAN : fmax(sqrt(sum) / NORM, largest / rows->limit);
  for (size_t k = 0; k < rows->depth; k++) {
    const double value = (double)x[k] * rows->factors[k];
    to[k] = (int16_t)(isinf(value) ? copysign(1, value) : step > 0 ? nearbyint(value / step) : 0);
  }
  return (float)step;
}

typedef struct {
  vf32 squares[ROWS_TOGETHER], largest[ROWS_TOGETHER];
} row_sizes;

INLINE void measure_vector(row_sizes *sizes, const float *const x[ROWS_TOGETHER], size_t k, vf32 factors) {
  UNROLLED (i, ROWS_TOGETHER) {
    const vf32 value = f_mul(f_load(x[i] + k), factors);
    sizes->squares[i] = f_madd(sizes->squares[i], value, value);
    sizes->largest[i] = f_max(sizes->largest[i], f_absolute(value));
  }
}

INLINE void write_rounded(const float_rows *rows, const float *const x[ROWS_TOGETHER], vf32 inverses,
                          int16_t *const to[ROWS_TOGETHER]) {
  const size_t depth = rows->depth;
  const float *factors = rows->factors;
  vf32 multipliers[ROWS_TOGETHER];
  UNROLLED (i, ROWS_TOGETHER) multipliers[i] = f_splat(inverses[i]);
  for (size_t next = 0; next < depth; next += Q_BUNDLE) {
    const size_t k = min_size(next, depth - Q_BUNDLE);
    const vf32 own[] = {f_load(factors + k), f_load(factors + k + LANES)};
    UNROLLED (i, ROWS_TOGETHER) {
      vi32 rounded[2];
      UNROLLED (half, 2)
        rounded[half] = q_round(f_mul(f_mul(f_load(x[i] + k + half * LANES), own[half]), multipliers[i]));
      const vi16 narrow = q_to_int16(rounded[0], rounded[1]);
      memcpy(to[i] + k, &narrow, sizeof narrow);
    }
  }
}

INLINE void point_to_rows(const float_rows *rows, size_t first, size_t count, const float *x[ROWS_TOGETHER]) {
  UNROLLED (i, ROWS_TOGETHER) x[i] = rows->first + min_size(first + i, count - 1) * rows->stride;
}

/* A row whose scale this leaves NaN is extreme. */
INLINE void measure_rows(const float_rows *rows, size_t count, kern_row_scale *scales) {
  for (size_t first = 0; first < count; first += ROWS_TOGETHER) {
    const float *x[ROWS_TOGETHER];
    point_to_rows(rows, first, count, x);
    row_sizes sizes = {{{0}}, {{0}}};
    size_t k = 0;
    for (; k + LANES <= rows->depth; k += LANES) measure_vector(&sizes, x, k, f_load(rows->factors + k));
    if (k < rows->depth) measure_vector(&sizes, x, rows->depth - LANES, f_load(rows->factors + rows->depth));
    const vf32 squares = sums_of_four(sizes.squares), largest = maxima_of_four(sizes.largest);
    const lane_mask is_usual = (squares < 0x1p126f) & ((squares > 0x1p-100f) | (largest == 0));
    const vf32 steps = (vf32)((lane_mask)step_for(squares, largest, rows->limit) | ~is_usual),
               both[] = {zip(steps, steps, 0, 4), zip(steps, steps, 1, 4)};
    UNROLLED (half, 2) memcpy(scales + first + 2 * half, &both[half], 2 * sizeof *scales);
  }
}

/* `scales` has room for a multiple of ROWS_TOGETHER. An odd depth is followed by a zero. Measuring comes
 * first for all the rows, so that nothing waits for its long chain. */
INLINE void round_rows(const float_rows *rows, size_t count, char *stash, size_t pitch,
                       kern_row_scale *scales) {
  measure_rows(rows, count, scales);
  for (size_t first = 0; first < count; first += ROWS_TOGETHER) {
    const float *x[ROWS_TOGETHER];
    int16_t *to[ROWS_TOGETHER];
    point_to_rows(rows, first, count, x);
    UNROLLED (i, ROWS_TOGETHER) to[i] = (int16_t *)(stash + min_size(first + i, count - 1) * pitch);
    const char *pairs = (const char *)(scales + first);
    const vf32 steps = unzip(load_pieces(pairs, 0), load_pieces(pairs + PIECE, 0), 0, 4);
    write_rounded(rows, x, reciprocal_or_zero(steps), to);
    if (rows->depth % 2)
      UNROLLED (i, ROWS_TOGETHER) to[i][rows->depth] = 0;
    for (size_t i = 0; __builtin_expect(any_is_nan(steps), 0) && i < ROWS_TOGETHER; i++)
      if (isnan(steps[i])) scales[first + i].scale = round_extreme_row(rows, x[i], to[i]);
  }
}
