/* The arithmetic of an FFT, with a transform of its own in each lane, so that a butterfly needs no shuffle. A
 * real row of n values is taken as n / 2 complex ones, whose transform is then untangled. */
#pragma once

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
INLINE point turned(point a, point root) {
  return (point){f_madd(f_mul(a.real, root.real), a.imaginary, -root.imaginary),
                 f_madd(f_mul(a.real, root.imaginary), a.imaginary, root.real)};
}
INLINE point in_all_lanes(const float *root) { return (point){f_splat(root[0]), f_splat(root[1])}; }

INLINE size_t points_of(const kern_extended_shape *s) { return s->is_complex ? s->length : s->length / 2; }

/* The floats between the roots for that many points. */
INLINE size_t root_step(const kern_extended_shape *s) { return s->is_complex ? 2 : 4; }

/* Counts up from the highest bit: given the reversed bits of `index`, those of index + 1. */
INLINE size_t next_reversed(size_t reversed, size_t index, size_t count) {
  return reversed ^ (count - (count / 2 >> __builtin_ctzl(~index)));
}

/* In place, of at least four points that lie in the order of their indices' reversed bits. The roots lie
 * `step` floats apart. */
void fft_transform(point *z, size_t count, const float *roots, size_t step);

/* Point k of four transforms of `quarter` points each. */
INLINE void join_four(point *z, size_t quarter, size_t k, const float *roots, size_t step) {
  z += k;
  const point a = z[0], b = k ? turned(z[quarter], in_all_lanes(roots + 2 * k * step)) : z[quarter],
              c = k ? turned(z[2 * quarter], in_all_lanes(roots + k * step)) : z[2 * quarter],
              d = k ? turned(z[3 * quarter], in_all_lanes(roots + 3 * k * step)) : z[3 * quarter];
  const point even_sum = plus(a, b), even_difference = minus(a, b), odd_sum = plus(c, d),
              odd_difference = minus(c, d);
  z[0] = plus(even_sum, odd_sum);
  z[quarter] = minus_i_times(even_difference, odd_difference);
  z[2 * quarter] = minus(even_sum, odd_sum);
  z[3 * quarter] = plus_i_times(even_difference, odd_difference);
}

/* As fft_transform, for a constant count of 4, 8 or 16. */
INLINE void transform_few(point *z, size_t count, const float *roots, size_t step) {
  const size_t quarter = count / 4;
  UNROLLED (i, 4) {
    point *part = z + i * quarter;
    if (quarter == 4) join_four(part, 1, 0, roots, 0);
    if (quarter != 2) continue;
    const point a = part[0], b = part[1];
    part[0] = plus(a, b), part[1] = minus(a, b);
  }
  UNROLLED (k, quarter) join_four(z, quarter, k, roots, step);
}

/* For a real row. The real parts were its even inputs and the imaginary parts its odd ones. Their own
 * transforms follow from points k and count - k, and are joined with the row's root k. */
INLINE void untangle_pair(point *front, point *back, point root) {
  const vf32 half = f_splat(0.5f);
  const point a = {f_mul(front->real, half), f_mul(front->imaginary, half)},
              b = {f_mul(back->real, half), f_mul(back->imaginary, -half)};
  const point even = plus(a, b), odd = turned(minus(a, b), root);
  *back = (point){f_sub(even.real, odd.imaginary), f_sub(-even.imaginary, odd.real)};
  *front = minus_i_times(even, odd);
}
