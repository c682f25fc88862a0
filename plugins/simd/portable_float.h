/* Floats on the compiler's vector extensions alone. */
#pragma once

#define SIMD_ARITHMETIC 0

INLINE vf32 f_splat(float value) { return (vf32){value, value, value, value}; }
INLINE vf32 f_add(vf32 a, vf32 b) { return a + b; }
INLINE vf32 f_max(vf32 a, vf32 b) { return f_select(a > b, a, b); }
INLINE vf32 f_madd(vf32 sum, vf32 a, vf32 b) { return sum + a * b; }

INLINE vf32 f_at_least(vf32 value, vf32 min) { return f_select(value < min, min, value); }
INLINE vf32 f_at_most(vf32 value, vf32 max) { return f_select(value > max, max, value); }

INLINE float f_reduce_max(vf32 value) {
  value = f_max(value, (vf32){value[2], value[3], value[0], value[1]});
  return value[0] > value[1] ? value[0] : value[1];
}

INLINE void f_reduce_max_of_four(const vf32 values[4], float maxima[4]) {
  UNROLLED (i, 4) maxima[i] = f_reduce_max(values[i]);
}

typedef lane_mask nan_record;
INLINE nan_record no_nans(void) { return (nan_record){0}; }
INLINE nan_record f_record_nans(nan_record r, vf32 a, vf32 b) {
  return r | (a != a) | (b != b); // NOLINT(misc-redundant-expression)
}
INLINE bool holds_nan(nan_record r) { return r[0] | r[1] | r[2] | r[3]; }

INLINE vf32 f_mul(vf32 a, vf32 b) { return a * b; }
INLINE vf32 f_sub(vf32 a, vf32 b) { return a - b; }
INLINE vf32 f_prelu(vf32 x, vf32 slope) { return f_select(x < 0, x * slope, x); }
