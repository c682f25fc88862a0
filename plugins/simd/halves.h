/* Floats of 16 bits in memory. With HAS_HALVES, a vector of floats is loaded from float16 and stored as that,
 * rounded to nearest even. */
#pragma once

#include "simd/simd.h"

#if HAS_HALVES && defined(SIMD_X86)

typedef long long half_vector __attribute__((vector_size(SIMD_BYTES / 2), aligned(2)));

INLINE vf32 f_load_halves(const void *from) { return MM(cvtph_ps)(*(const half_vector *)from); }
INLINE void f_store_halves(void *to, vf32 x) {
  *(half_vector *)to = MM(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT);
}

#elif HAS_HALVES

INLINE vf32 f_load_halves(const void *from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
INLINE void f_store_halves(void *to, vf32 x) { vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x))); }

#endif
