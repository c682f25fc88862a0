/* Cooley and Tukey's method, in radix 4. */
#include "fft/butterflies.h"

/* Each quarter is finished first, while it is in the nearest cache that can hold it. */
// NOLINTNEXTLINE(misc-no-recursion): it is as deep as the count has pairs of bits
void fft_transform(point *z, size_t count, const float *roots, size_t step) {
  const size_t quarter = count / 4;
  if (count == 4) transform_few(z, 4, roots, step);
  if (count == 8) transform_few(z, 8, roots, step);
  if (count == 16) transform_few(z, 16, roots, step);
  if (count <= 16) return;
  for (size_t i = 0; i < 4; i++) fft_transform(z + i * quarter, quarter, roots, 4 * step);
  join_four(z, quarter, 0, roots, step);
  for (size_t k = 1; k < quarter; k++) join_four(z, quarter, k, roots, step);
}
