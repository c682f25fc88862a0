/* Floats from SSE2 to AVX-512. */
#pragma once

#ifndef SIMD_EMULATED /* the test build that runs anywhere supplies the intrinsics itself */
#  include <immintrin.h>
#  define SIMD_REGISTER_CLASS "+v"
#endif

#if SIMD_BYTES == 64
#  define MM(name) _mm512_##name
#elif SIMD_BYTES == 32
#  define MM(name) _mm256_##name
#else
#  define MM(name) _mm_##name
#endif

#define SIMD_MAX_KEEPS_NAN 0

INLINE vf32 f_splat(float value) { return MM(set1_ps)(value); }
INLINE vf32 f_add(vf32 a, vf32 b) { return a + b; }
INLINE vf32 f_max(vf32 a, vf32 b) { return MM(max_ps)(a, b); }
/* Given a NaN, min and max return their second operand. */
INLINE vf32 f_clamp(vf32 value, vf32 min, vf32 max) { return MM(min_ps)(max, MM(max_ps)(min, value)); }

#if PLUGIN_LEVEL >= KERN_LEVEL_FMA3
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

INLINE bool f_any_nan(vf32 value) {
#if SIMD_BYTES == 64
  return _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q) != 0;
#elif SIMD_BYTES == 32
  return _mm256_movemask_ps(_mm256_cmp_ps(value, value, _CMP_UNORD_Q)) != 0;
#else
  return _mm_movemask_ps(_mm_cmpunord_ps(value, value)) != 0;
#endif
}

INLINE float f_reduce_max(vf32 value) {
#if SIMD_BYTES == 64
  value = f_max(value, _mm512_shuffle_f32x4(value, value, 0x4E));
  value = f_max(value, _mm512_shuffle_f32x4(value, value, 0xB1));
#elif SIMD_BYTES == 32
  value = f_max(value, _mm256_permute2f128_ps(value, value, 1));
#endif
  value = f_max(value, MM(shuffle_ps)(value, value, 0x4E));
  return f_max(value, MM(shuffle_ps)(value, value, 0xB1))[0];
}
