/* Sums and maxima across the lanes of four vectors at once, which takes little longer than for one. */
#pragma once

#include "simd/pieces.h"

typedef vf32 combiner(kern_function function, vf32 a, vf32 b);

/* Lane i of each piece of the result combines the 32-bit lanes of vector i. */
INLINE vf32 combine_four(combiner *combine, kern_function function, const vf32 v[4]) {
  vf32 pairs[2];
  UNROLLED (i, 2)
    pairs[i] = combine(function, zip(v[2 * i], v[2 * i + 1], 0, 4), zip(v[2 * i], v[2 * i + 1], 1, 4));
  vf32 four = combine(function, zip(pairs[0], pairs[1], 0, 8), zip(pairs[0], pairs[1], 1, 8));
  if (PIECES > 1) four = combine(function, four, swap_pieces(four, 1));
  if (PIECES > 2) four = combine(function, four, swap_pieces(four, 2));
  return four;
}

INLINE vf32 add_lanes(kern_function function, vf32 a, vf32 b) { return (void)function, f_add(a, b); }
INLINE vf32 sums_of_four(const vf32 v[4]) { return combine_four(add_lanes, KERN_FUNCTION_ADD, v); }

INLINE vf32 larger_lanes(kern_function function, vf32 a, vf32 b) { return (void)function, f_max(a, b); }
INLINE vf32 maxima_of_four(const vf32 v[4]) { return combine_four(larger_lanes, KERN_FUNCTION_MAXIMUM, v); }
