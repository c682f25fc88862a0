/* Floats from SSE2 to AVX-512. */
#pragma once

#ifndef SIMD_EMULATED /* the test build that runs anywhere supplies the intrinsics itself */
#  if SIMD_BYTES > 16
#    include <immintrin.h>
#  else
#    include <smmintrin.h> /* up to SSE4.1, and far quicker to compile */
#  endif
#  define SIMD_REGISTER_CLASS "+v"
#endif

#if SIMD_BYTES == 64
#  define MM(name) _mm512_##name
#elif SIMD_BYTES == 32
#  define MM(name) _mm256_##name
#else
#  define MM(name) _mm_##name
#endif

INLINE vf32 f_splat(float value) { return MM(set1_ps)(value); }
INLINE vf32 f_add(vf32 a, vf32 b) { return a + b; }
INLINE vf32 f_max(vf32 a, vf32 b) { return MM(max_ps)(a, b); }
/* Given a NaN, min and max return their second operand. */
INLINE vf32 f_at_least(vf32 value, vf32 min) { return MM(max_ps)(min, value); }
INLINE vf32 f_at_most(vf32 value, vf32 max) { return MM(min_ps)(max, value); }

#if HAS_FMA
#  define SIMD_ARITHMETIC KERN_KERNEL_FUSED
INLINE vf32 f_madd(vf32 sum, vf32 a, vf32 b) {
#  if defined(SIMD_COMPACT)
  return MM(fmadd_ps)(a, b, sum);
#  elif defined(__clang__)
  /* Left free, clang gathers a tile's loads ahead of its arithmetic, and spills them. */
  sum = MM(fmadd_ps)(a, b, sum);
  __asm__ volatile("" : "+v"(sum));
  return sum;
#  else
  /* Given the intrinsic, GCC picks the forms that overwrite a factor, and copies registers to make up. */
  __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "%v"(a), "vm"(b));
  return sum;
#  endif
}
#else
#  define SIMD_ARITHMETIC 0
INLINE vf32 f_madd(vf32 sum, vf32 a, vf32 b) { return sum + a * b; }
#endif

#if SIMD_BYTES == 64
typedef uint16_t nan_record; /* a bit for each lane that has seen none */
INLINE nan_record no_nans(void) { return 0xFFFF; }
INLINE nan_record f_record_nans(nan_record r, vf32 a, vf32 b) {
  return _mm512_mask_cmp_ps_mask(r, a, b, _CMP_ORD_Q);
}
INLINE bool holds_nan(nan_record r) { return r != 0xFFFF; }
#else
typedef vf32 nan_record;
INLINE nan_record no_nans(void) { return f_splat(0); }
INLINE nan_record f_record_nans(nan_record r, vf32 a, vf32 b) {
#  if SIMD_BYTES == 32
  return _mm256_or_ps(r, _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
#  else
  return _mm_or_ps(r, _mm_cmpunord_ps(a, b));
#  endif
}
INLINE bool holds_nan(nan_record r) { return MM(movemask_ps)(r) != 0; }
#endif

INLINE vf32 max_across_128_bits(vf32 value) {
#if SIMD_BYTES == 64
  value = f_max(value, _mm512_shuffle_f32x4(value, value, 0x4E));
  value = f_max(value, _mm512_shuffle_f32x4(value, value, 0xB1));
#elif SIMD_BYTES == 32
  value = f_max(value, _mm256_permute2f128_ps(value, value, 1));
#endif
  return value;
}

INLINE float f_reduce_max(vf32 value) {
  value = max_across_128_bits(value);
  value = f_max(value, MM(shuffle_ps)(value, value, 0x4E));
  return f_max(value, MM(shuffle_ps)(value, value, 0xB1))[0];
}

INLINE void f_reduce_max_of_four(const vf32 values[4], float maxima[4]) {
  vf32 pairs[2];
  UNROLLED (i, 2)
    pairs[i] = f_max(MM(unpacklo_ps)(values[2 * i], values[2 * i + 1]),
                     MM(unpackhi_ps)(values[2 * i], values[2 * i + 1]));
  vf32 four = f_max(MM(shuffle_ps)(pairs[0], pairs[1], 0x44), MM(shuffle_ps)(pairs[0], pairs[1], 0xEE));
  four = max_across_128_bits(four);
  memcpy(maxima, &four, 4 * sizeof(float));
}

INLINE vf32 f_mul(vf32 a, vf32 b) { return a * b; }
INLINE vf32 f_sub(vf32 a, vf32 b) { return a - b; }

INLINE vf32 f_prelu(vf32 x, vf32 slope) {
#if SIMD_BYTES == 64 && !defined(SIMD_EMULATED)
  return _mm512_mask_mul_ps(x, _mm512_cmp_ps_mask(x, f_splat(0), _CMP_LT_OQ), x, slope);
#else
  return f_select(x < 0, x * slope, x);
#endif
}
