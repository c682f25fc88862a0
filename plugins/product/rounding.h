/* Rounds both sides of a product of floats to 16-bit integers. By Cauchy and Schwarz, a sum cannot leave 32
 * bits while the product of the two L2 norms is under 2^31. Partial sums may wrap. So each row is scaled to
 * one norm, and each column to another. No element of a row can then be too large. */
#pragma once

#include "simd/pieces.h"
#include "simd/widening.h"

#include <math.h>

#define ROW_NORM 32767.0f
#define COLUMN_NORM 65000.0f /* which leaves room for what rounding adds to both norms */

/* An output's error is about 1e-5 * sqrt(depth) of its typical size. This keeps it within 7e-4. */
enum { MOST_ROUNDED_DEPTH = 4608, ROWS_TOGETHER = 4 };

/* What a column's weights are multiplied by. A tiny column becomes zeros. */
INLINE vf32 column_multipliers(vf32 sum_of_squares, vf32 largest) {
  const vf32 by_norm = f_splat(COLUMN_NORM) / f_square_root(sum_of_squares),
             by_element = f_splat(INT16_MAX) / largest;
  return f_select(sum_of_squares > 0x1p-100f, f_at_most(by_norm, by_element), f_splat(0));
}

INLINE vf32 reciprocal_or_zero(vf32 x) { return f_select(x > 0, f_splat(1) / x, f_splat(0)); }

/* Each piece of the result has the sums of the four vectors. */
INLINE vf32 sums_of_four(const vf32 v[4]) {
  vf32 pairs[2];
  UNROLLED (i, 2) pairs[i] = f_add(zip(v[2 * i], v[2 * i + 1], 0, 4), zip(v[2 * i], v[2 * i + 1], 1, 4));
  vf32 sums = f_add(zip(pairs[0], pairs[1], 0, 8), zip(pairs[0], pairs[1], 1, 8));
  UNROLLED (i, PIECES / 2) sums = f_add(sums, swap_pieces(sums, i + 1));
  return sums;
}

/* Rows of floats, each first multiplied by the same factors. */
typedef struct {
  const float *first;
  size_t stride, depth; /* which is at least Q_BUNDLE */
  /* NULL, or one for each input. Then come those of the last vector again, with 0 where it overlaps the one
   * before. */
  const float *factors;
} float_rows;

/* For a row whose squares floats cannot hold. One infinity stays one, with its sign. */
NOINLINE float round_extreme_row(const float_rows *rows, const float *x, int16_t *to) {
  double sum = 0;
  size_t infinities = 0;
  for (size_t k = 0; k < rows->depth; k++) {
    const double value = (double)x[k] * (rows->factors ? rows->factors[k] : 1);
    sum += value * value;
    infinities += isinf(value) != 0;
  }
  const double multiplier = sum > 0 ? ROW_NORM / sqrt(sum) : 0;
  for (size_t k = 0; k < rows->depth; k++) {
    const double value = (double)x[k] * (rows->factors ? rows->factors[k] : 1);
    to[k] = (int16_t)(isinf(value) ? copysign(1, value) : isfinite(sum) ? nearbyint(value * multiplier) : 0);
  }
  return infinities > 1 ? NAN : (float)(sqrt(sum) / ROW_NORM);
}

INLINE bool is_all_zeros(const float *x, size_t depth) {
  vf32 size = f_splat(0);
  for (size_t k = 0; k < depth; k += LANES)
    size = f_add(size, (vf32)((vi32)f_load(x + min_size(k, depth - LANES)) & INT32_MAX));
  return sums_of_four((vf32[4]){size, size, size, size})[0] == 0;
}

INLINE void add_squares(vf32 sums[ROWS_TOGETHER], const float *const x[ROWS_TOGETHER], size_t k,
                        const vf32 *factors) {
  UNROLLED (i, ROWS_TOGETHER) {
    const vf32 value = factors ? f_mul(f_load(x[i] + k), *factors) : f_load(x[i] + k);
    sums[i] = f_madd(sums[i], value, value);
  }
}

INLINE void round_together(const float_rows *rows, const float *const x[ROWS_TOGETHER],
                           int16_t *const to[ROWS_TOGETHER], vf32 *squares, vf32 *scales, bool has_factors) {
  const size_t depth = rows->depth;
  const float *factors = rows->factors;
  vf32 sums[ROWS_TOGETHER] = {{0}};
  size_t k = 0;
  for (; k + LANES <= depth; k += LANES)
    add_squares(sums, x, k, has_factors ? (const vf32 *)(factors + k) : NULL);
  if (has_factors && k < depth) add_squares(sums, x, depth - LANES, (vf32[]){f_load(factors + depth)});
  *squares = sums_of_four(sums);
  *scales = f_mul(f_square_root(*squares), f_splat(1 / ROW_NORM));
  const vf32 inverses = reciprocal_or_zero(*scales);
  vf32 multipliers[ROWS_TOGETHER];
  UNROLLED (i, ROWS_TOGETHER) multipliers[i] = f_splat(inverses[i]);
  for (size_t next = 0; next < depth; next += Q_BUNDLE) {
    k = min_size(next, depth - Q_BUNDLE);
    vf32 own[2];
    UNROLLED (half, 2) own[half] = has_factors ? f_load(factors + k + half * LANES) : f_splat(1);
    UNROLLED (i, ROWS_TOGETHER) {
      vi32 rounded[2];
      UNROLLED (half, 2) {
        const vf32 value = f_load(x[i] + k + half * LANES);
        rounded[half] = q_round(f_mul(has_factors ? f_mul(value, own[half]) : value, multipliers[i]));
      }
      f_store((float *)(to[i] + k), (vf32)q_to_int16(rounded[0], rounded[1]));
    }
  }
}

/* Without factors, the depth must be whole vectors. `scales` has room for a multiple of ROWS_TOGETHER. */
INLINE void round_rows(const float_rows *rows, size_t count, char *stash, size_t pitch,
                       kern_row_scale *scales, bool has_factors) {
  for (size_t first = 0; first < count; first += ROWS_TOGETHER) {
    const float *x[ROWS_TOGETHER];
    int16_t *to[ROWS_TOGETHER];
    UNROLLED (i, ROWS_TOGETHER) {
      const size_t row = min_size(first + i, count - 1);
      x[i] = rows->first + row * rows->stride;
      to[i] = (int16_t *)(stash + row * pitch);
    }
    vf32 squares, found;
    round_together(rows, x, to, &squares, &found, has_factors);
    UNROLLED (i, ROWS_TOGETHER) scales[first + i].scale = found[i];
    if (__builtin_expect(!any_is_nan((vf32) ~((squares > 0x1p-100f) & (squares < 0x1p126f))), 1)) continue;
    for (size_t i = 0; i < ROWS_TOGETHER; i++)
      if (!is_all_zeros(x[i], rows->depth) && !(squares[i] > 0x1p-100f && squares[i] < 0x1p126f))
        scales[first + i].scale = round_extreme_row(rows, x[i], to[i]);
  }
}
