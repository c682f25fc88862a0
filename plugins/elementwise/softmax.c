/* SOFTMAX, by the steps in docs/arithmetic.md, or by quicker ones if its shape allows. It packs nothing. */
#include "elementwise/curves.h"
#include "elementwise/rows.h"
#include "simd/across_lanes.h"

/* Rows that would not fill a vector go side by side, each in a lane. Returns how many it did. */
static size_t take_short_rows(const kern_elementwise_args *args) {
  const size_t length = args->length, rows = length < LANES ? args->rows / LANES * LANES : 0;
  for (size_t first = 0; first < rows; first += LANES) {
    vf32 columns[LANES], sums = f_splat(0);
    for (size_t row = 0; row < LANES; row++) {
      const float *x = (const float *)args->a + (first + row) * args->a_stride,
                  max = ((const float *)args->b)[(first + row) * args->b_stride];
      for (size_t i = 0; i < length; i++) ((float *)&columns[i])[row] = x[i] - max;
    }
    for (size_t i = 0; i < length; i++) {
      softmax_exponentials(&columns[i], 1);
      sums = f_add(sums, columns[i]);
    }
    const vf32 factors = f_splat(1) / sums;
    for (size_t i = 0; i < length; i++) {
      const vf32 results = f_mul(columns[i], factors);
      float *y = (float *)args->output + first * args->output_stride + i;
      UNROLLED (row, LANES) y[row * args->output_stride] = results[row];
    }
  }
  return rows;
}

INLINE void exponentials(vf32 *x, size_t count, bool is_quick) {
  if (!is_quick) softmax_exponentials(x, count);
  UNROLLED_UP_TO (i, is_quick ? count : 0, SIDE_BY_SIDE) {
    const split_exponential e = quick_exponential(f_at_least(x[i], f_splat(-104.6f)), 1, HEADROOM);
    x[i] = f_mul(e.fraction, e.power);
  }
}

INLINE float sum_of_lanes(const vf32 *partial, size_t vectors) {
  vf32 four[4] = {partial[0]};
  UNROLLED (v, vectors - 1) four[0] = f_add(four[0], partial[v + 1]);
  return sums_of_four(four)[0];
}

/* Element i goes into partial sum i % 16, whatever the width of a vector. The elements after the last whole
 * vector stay in a register until they are scaled. */
INLINE void take_rows(const kern_elementwise_args *args, bool is_quick) {
  enum { PARTIAL_SUMS = 16, VECTORS = PARTIAL_SUMS / LANES };
  const size_t length = args->length, rest = length % LANES, whole = length - rest;
  const lane_mask places = lane_places();
  for (size_t row = is_quick ? 0 : take_short_rows(args); row < args->rows; row++) {
    const float *x = (const float *)args->a + row * args->a_stride;
    float *y = (float *)args->output + row * args->output_stride, sum = 0;
    const vf32 max = f_splat(((const float *)args->b)[row * args->b_stride]);
    vf32 partial[VECTORS] = {{0}}, last = f_splat(0);
    size_t done = 0;
    for (; done + SIDE_BY_SIDE * LANES <= whole; done += SIDE_BY_SIDE * LANES) {
      vf32 e[SIDE_BY_SIDE];
      UNROLLED (v, SIDE_BY_SIDE) e[v] = f_sub(f_load(x + done + v * LANES), max);
      exponentials(e, SIDE_BY_SIDE, is_quick);
      UNROLLED (v, SIDE_BY_SIDE) {
        partial[v % VECTORS] = f_add(partial[v % VECTORS], e[v]);
        f_store(y + done + v * LANES, e[v]);
      }
    }
    UNROLLED_UP_TO (v, divide_up(length - done, LANES), SIDE_BY_SIDE) {
      const size_t at = done + v * LANES;
      last = f_sub(at < whole ? f_load(x + at) : load_first(x + at, rest * sizeof *x), max);
      exponentials(&last, 1, is_quick);
      if (at < whole)
        f_store(y + at, last);
      else
        last = zero_where(places >= (int32_t)rest, last);
      partial[v % VECTORS] = f_add(partial[v % VECTORS], last);
    }
    if (is_quick) sum = sum_of_lanes(partial, VECTORS);
    UNROLLED_UP_TO (v, is_quick ? 0 : divide_up(length, LANES), VECTORS)
      UNROLLED (i, LANES) sum += partial[v][i];
    const vf32 factor = f_splat(1 / sum);
    for (size_t i = 0; i < whole; i += LANES) f_store(y + i, f_mul(f_load(y + i), factor));
    if (rest) store_first(y + whole, rest * sizeof *y, f_mul(last, factor));
  }
}

/* Short rows all take the same steps, so that a row's results do not depend on its place. */
static void softmax_f32_run(const kern_elementwise_args *args) {
  if (args->shape->rounding == KERN_ROUNDING_ONCE && args->length >= LANES)
    take_rows(args, true);
  else
    take_rows(args, false);
}
ELEMENTWISE_KERNEL(softmax_f32, SOFTMAX, F32_TYPE, .flags = UNFUSED_ARITHMETIC);
