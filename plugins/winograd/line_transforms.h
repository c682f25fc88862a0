/* Winograd's transforms for four outputs along one axis, of 3, 4 or 5 taps. That takes three more points than
 * taps. They are, in order: 0, unless there are 4 taps; two or three pairs of a number and its negative; and
 * infinity. */
#pragma once

#include "simd/simd.h"

enum { TILE_OUTPUTS = 4, LEAST_TAPS = 3, MOST_TAPS = 5, MOST_POINTS = MOST_TAPS + TILE_OUTPUTS - 1 };

INLINE size_t points_for(size_t taps) { return taps + TILE_OUTPUTS - 1; }
INLINE size_t first_pair(size_t taps) { return taps % 2; }
INLINE size_t pairs_for(size_t taps) { return taps / 2 + 1; }

/* Of the sets that were tried, these points leave the least error. */
INLINE float square_of(size_t pair) { return pair == 0 ? 0.4f : pair == 1 ? 2.5f : 1; }
INLINE float point_of(size_t pair) { return pair == 0 ? 0.63245553f : pair == 1 ? 1.58113883f : 1; }

INLINE vf32 plus_times(vf32 sum, vf32 x, float factor) {
  return factor == 1 ? f_add(sum, x) : factor == -1 ? f_sub(sum, x) : f_madd(sum, x, f_splat(factor));
}

/* The product of (y - square) over all pairs but `skipped`. */
INLINE float product_at(float y, size_t skipped, size_t pairs) {
  float product = 1;
  UNROLLED (i, pairs) product *= i == skipped ? 1 : y - square_of(i);
  return product;
}

/* That product as a polynomial, with every second one of the inputs `d` in place of the powers of y. */
INLINE vf32 weighted_inputs(const vf32 *d, size_t skipped, size_t pairs) {
  float coefficients[4] = {1, 0, 0, 0}; /* from the highest power down */
  const size_t degree = pairs - (skipped < pairs);
  UNROLLED (i, pairs)
    UNROLLED (k, 3) coefficients[3 - k] -= i == skipped ? 0 : square_of(i) * coefficients[2 - k];
  vf32 sum = d[2 * degree];
  UNROLLED_UP_TO (k, degree, 3) sum = plus_times(sum, d[2 * (degree - 1 - k)], coefficients[k + 1]);
  return sum;
}

INLINE void transform_inputs(const vf32 d[MOST_POINTS], vf32 points[MOST_POINTS], size_t taps) {
  const size_t first = first_pair(taps), pairs = pairs_for(taps);
  if (first) points[0] = weighted_inputs(d, SIZE_MAX, pairs);
  UNROLLED (i, pairs) {
    const vf32 even = weighted_inputs(d + first + 1, i, pairs), odd = weighted_inputs(d + first, i, pairs);
    points[first + 2 * i] = plus_times(even, odd, point_of(i));
    points[first + 2 * i + 1] = plus_times(even, odd, -point_of(i));
  }
  points[first + 2 * pairs] = weighted_inputs(d + first, SIZE_MAX, pairs);
}

/* The taps as a polynomial at each point, divided by what the inputs' transform gives there. */
INLINE void transform_weights(const vf32 g[MOST_TAPS], vf32 points[MOST_POINTS], size_t taps) {
  const size_t first = first_pair(taps), pairs = pairs_for(taps);
  if (first) points[0] = f_mul(g[0], f_splat(1 / product_at(0, SIZE_MAX, pairs)));
  UNROLLED (i, 2 * pairs) {
    const float x = i % 2 ? -point_of(i / 2) : point_of(i / 2), square = square_of(i / 2);
    vf32 sum = g[taps - 1];
    UNROLLED (k, taps - 1) sum = plus_times(g[taps - 2 - k], sum, x);
    points[first + i] =
        f_mul(sum, f_splat(1 / (2 * (first ? square : x) * product_at(square, i / 2, pairs))));
  }
  points[first + 2 * pairs] = g[taps - 1];
}

/* Output j is the sum of each point's product times the point to the power of j. */
INLINE void transform_sums(const vf32 m[MOST_POINTS], vf32 bias, vf32 y[TILE_OUTPUTS], size_t taps) {
  const size_t first = first_pair(taps), pairs = pairs_for(taps);
  y[0] = first ? f_add(bias, m[0]) : bias;
  y[1] = y[2] = bias;
  y[3] = f_add(bias, m[first + 2 * pairs]);
  UNROLLED (i, pairs) {
    const vf32 even = f_add(m[first + 2 * i], m[first + 2 * i + 1]),
               odd = f_sub(m[first + 2 * i], m[first + 2 * i + 1]);
    y[0] = f_add(y[0], even);
    y[1] = plus_times(y[1], odd, point_of(i));
    y[2] = plus_times(y[2], even, square_of(i));
    y[3] = plus_times(y[3], odd, point_of(i) * square_of(i));
  }
}
