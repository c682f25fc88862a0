/* Floats on NEON. Intrinsics throughout: on 32-bit Arm, C's operators would compile to scalar VFP. */
#pragma once

#include <arm_neon.h>

#define SIMD_REGISTER_CLASS "+w"

INLINE vf32 f_splat(float value) { return vdupq_n_f32(value); }
INLINE vf32 f_add(vf32 a, vf32 b) { return vaddq_f32(a, b); }
INLINE vf32 f_max(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
INLINE vf32 f_at_least(vf32 value, vf32 min) { return vmaxq_f32(value, min); }
INLINE vf32 f_at_most(vf32 value, vf32 max) { return vminq_f32(value, max); }

#ifdef __aarch64__
#  define SIMD_ARITHMETIC KERN_KERNEL_FUSED
#elif HAS_FMA
#  define SIMD_ARITHMETIC (KERN_KERNEL_FUSED | KERN_KERNEL_FLUSHES_DENORMALS)
#else
#  define SIMD_ARITHMETIC KERN_KERNEL_FLUSHES_DENORMALS
#endif

#if HAS_FMA
INLINE vf32 f_madd(vf32 sum, vf32 a, vf32 b) { return vfmaq_f32(sum, a, b); }
#else
INLINE vf32 f_madd(vf32 sum, vf32 a, vf32 b) { return vmlaq_f32(sum, a, b); }
#endif

INLINE float f_reduce_max(vf32 value) {
  const float32x2_t half = vmax_f32(vget_low_f32(value), vget_high_f32(value));
  return vget_lane_f32(vpmax_f32(half, half), 0);
}

INLINE void f_reduce_max_of_four(const vf32 values[4], float maxima[4]) {
  float32x2_t halves[4];
  UNROLLED (i, 4) halves[i] = vmax_f32(vget_low_f32(values[i]), vget_high_f32(values[i]));
  vst1q_f32(maxima, vcombine_f32(vpmax_f32(halves[0], halves[1]), vpmax_f32(halves[2], halves[3])));
}

/* NEON's maximum is NaN if either side is, so there is nothing to record. */
typedef bool nan_record;
INLINE nan_record no_nans(void) { return false; }
INLINE nan_record f_record_nans(nan_record r, vf32 a, vf32 b) { return (void)a, (void)b, r; }
INLINE bool holds_nan(nan_record r) { return r; }

INLINE vf32 f_mul(vf32 a, vf32 b) { return vmulq_f32(a, b); }
INLINE vf32 f_sub(vf32 a, vf32 b) { return vsubq_f32(a, b); }
INLINE vf32 f_prelu(vf32 x, vf32 slope) { return vbslq_f32(vcltq_f32(x, f_splat(0)), f_mul(x, slope), x); }
