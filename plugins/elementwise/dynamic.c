/* DYNAMIC_QUANTIZE, as plugin.h defines it: for each row, one pass for its extremes and one for its bytes.
 * The last vectors of a row overlap those before. */
#include "kernel.h"
#include "simd/widening.h"

#include <float.h>
#include <math.h>

/* Of the row and 0: the largest value, the largest of their negatives, and whether there is a NaN. */
typedef struct {
  float high, negated_low;
  bool has_nan;
} extremes;

INLINE extremes extremes_of(const float *x, size_t length) {
  vf32 high[2] = {{0}}, low[2] = {{0}};
  lane_mask nans = {0};
  for (size_t i = 0; i < length; i += 2 * LANES)
    UNROLLED (k, 2) {
      const vf32 value = length < LANES ? load_first(x, length * sizeof *x)
                                        : f_load(x + min_size(i + k * LANES, length - LANES));
      high[k] = f_at_least(high[k], value);
      low[k] = f_at_most(low[k], value);
      nans |= f_is_nan(value);
    }
  const vf32 four[4] = {f_max(high[0], high[1]), f_sub(f_splat(0), f_at_most(low[0], low[1])),
                        f_select(nans, f_splat(1), f_splat(0)), f_splat(0)};
  float maxima[4];
  f_reduce_max_of_four(four, maxima);
  return (extremes){maxima[0], maxima[1], maxima[2] != 0};
}

INLINE void quantize_some(const float *from, int8_t *to, size_t count, vf32 scale, const q_bounds *bounds) {
  vi32 y[4] = {{0}};
  UNROLLED_UP_TO (i, divide_up(count, LANES), 4)
    y[i] = q_round(load_first(from + i * LANES, min_size(count - i * LANES, LANES) * sizeof *from) / scale);
  store_first(to, count, (vf32)q_in_order(q_narrow(y[0], y[1], y[2], y[3], bounds)));
}

static void run(const kern_call *call) {
  const kern_dynamic_quantize_args args = *(const kern_dynamic_quantize_args *)call;
  const size_t length = args.length;
  for (size_t row = 0; row < args.rows; row++) {
    const float *x = args.input + row * length;
    int8_t *y = args.output + row * length;
    const extremes e = extremes_of(x, length);
    if (e.has_nan || e.high > FLT_MAX || e.negated_low > FLT_MAX) {
      args.scales[row] = (kern_row_scale){NAN, 0};
      memset(y, 0, length);
      continue;
    }
    const float span = e.high + e.negated_low,
                step = span > FLT_MAX ? e.high / 255 + e.negated_low / 255 : span / 255;
    const float scale = step > FLT_MIN ? step : FLT_MIN;
    const int32_t zero_point = q_round(f_splat(e.negated_low / scale))[0] + INT8_MIN;
    args.scales[row] = (kern_row_scale){scale, zero_point};
    const q_bounds bounds = q_bounds_of(
        &(kern_shape){.output_zero_point = zero_point, .output_min = INT8_MIN, .output_max = INT8_MAX});
    if (length < SIMD_BYTES) quantize_some(x, y, length, f_splat(scale), &bounds);
    for (size_t i = 0; length >= SIMD_BYTES && i < length; i += SIMD_BYTES) {
      const size_t start = min_size(i, length - SIMD_BYTES);
      quantize_some(x + start, y + start, SIMD_BYTES, f_splat(scale), &bounds);
    }
  }
}

const kern_kernel dynamic_quantize = {KERNEL("dynamic_quantize", DYNAMIC_QUANTIZE, RANK_GENERAL),
                                      .types = F32_TYPE, .flags = UNFUSED_ARITHMETIC, .run = run};
