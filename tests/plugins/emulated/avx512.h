/* AVX-512 and AVX-VNNI for any x86-64, so that their kernels are tested where the CPU lacks them: SIMDe, and
 * the few intrinsics that it lacks or only approximates. Included ahead of each source of the emulated
 * plugins. */
#pragma once

#define SIMD_EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <fenv.h>
#include <math.h>
#include <simde/x86/avx512.h>

#include "../../../tools/testkit/halves.h"

typedef int32_t emulated_integers __attribute__((vector_size(64)));

/* SIMDe's rounds twice. */
static inline simde__m512 emulated_fmadd(simde__m512 a, simde__m512 b, simde__m512 c) {
  for (int i = 0; i < 16; i++) c[i] = fmaf(a[i], b[i], c[i]);
  return c;
}

static inline simde__m512i emulated_cvtps_epi32(simde__m512 x) {
  emulated_integers rounded;
  for (int i = 0; i < 16; i++) rounded[i] = _mm_cvtss_si32(_mm_set_ss(x[i]));
  return (simde__m512i)rounded;
}

/* SIMDe's is undefined on a NaN. */
static inline simde__m256i emulated_cvtps_epi32_of_8(simde__m256 x) {
  int32_t __attribute__((vector_size(32))) rounded;
  for (int i = 0; i < 8; i++) rounded[i] = _mm_cvtss_si32(_mm_set_ss(x[i]));
  return (simde__m256i)rounded;
}

/* The kernels ask only for rounding down. The volatile values keep the arithmetic between the changes of
 * mode. */
static inline simde__m512 emulated_fmadd_down(simde__m512 a, simde__m512 b, simde__m512 c) {
  volatile simde__m512 sums = c;
  fenv_t before;
  feholdexcept(&before);
  fesetround(FE_DOWNWARD);
  sums = emulated_fmadd(a, b, sums);
  fesetenv(&before);
  return sums;
}

static inline simde__m512i emulated_cvtps_down(simde__m512 x) {
  for (int i = 0; i < 16; i++) x[i] = floorf(x[i]);
  return emulated_cvtps_epi32(x);
}

/* Each picks one of four for each place: integers within a 128-bit lane, or whole lanes. */
static inline simde__m512i emulated_shuffle_epi32(simde__m512i x, int picks) {
  emulated_integers picked;
  for (int i = 0; i < 16; i++) picked[i] = ((emulated_integers)x)[i / 4 * 4 + (picks >> 2 * (i % 4) & 3)];
  return (simde__m512i)picked;
}

static inline simde__m512 emulated_shuffle_f32x4(simde__m512 a, simde__m512 b, int picks) {
  simde__m512 picked;
  for (int i = 0; i < 16; i++) picked[i] = (i < 8 ? a : b)[4 * (picks >> 2 * (i / 4) & 3) + i % 4];
  return picked;
}

static inline simde__m256d emulated_shuffle_pd(simde__m256d a, simde__m256d b, int picks) {
  simde__m256d picked;
  for (int i = 0; i < 4; i++) picked[i] = (i % 2 ? b : a)[i / 2 * 2 + (picks >> i & 1)];
  return picked;
}

/* For vectors of any width. */
#define EMULATED_CVTPH(floats, halves)                                                                       \
  __extension__({                                                                                            \
    typedef uint16_t bits __attribute__((vector_size(sizeof(floats) / 2)));                                  \
    floats widened;                                                                                          \
    for (size_t i = 0; i < sizeof widened / sizeof(float); i++)                                              \
      widened[i] = (float)value_of_half(((bits)(halves))[i]);                                                \
    widened;                                                                                                 \
  })
#define EMULATED_CVTPS(halves, x)                                                                            \
  __extension__({                                                                                            \
    uint16_t __attribute__((vector_size(sizeof(halves)))) rounded;                                           \
    for (size_t i = 0; i < sizeof rounded / sizeof(uint16_t); i++)                                           \
      rounded[i] = bits_of_nearest_half((x)[i]);                                                             \
    (halves) rounded;                                                                                        \
  })
#undef _mm256_cvtph_ps
#define _mm256_cvtph_ps(halves) EMULATED_CVTPH(simde__m256, halves)
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps(halves) EMULATED_CVTPH(simde__m512, halves)
#undef _mm256_cvtps_ph
#define _mm256_cvtps_ph(x, to_nearest) EMULATED_CVTPS(simde__m128i, x)
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(x, to_nearest) EMULATED_CVTPS(simde__m256i, x)

typedef uint8_t emulated_bytes __attribute__((vector_size(16)));
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32(x)                                                                              \
  ((simde__m512i) __builtin_convertvector((emulated_bytes)(x), emulated_integers))
#undef _mm256_shuffle_pd
#define _mm256_shuffle_pd emulated_shuffle_pd
#undef _mm512_mask_cmp_ps_mask
#define _mm512_mask_cmp_ps_mask(mask, a, b, predicate) ((mask)&_mm512_cmp_ps_mask(a, b, predicate))
#undef _mm512_shuffle_epi32
#define _mm512_shuffle_epi32 emulated_shuffle_epi32
#undef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4 emulated_shuffle_f32x4
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_cvtepu8_epi16
#define _mm512_cvtepu8_epi16(x) (simde_mm512_cvtepi8_epi16(x) & 0x00FF00FF00FF00FF)
#undef _mm512_fmadd_ps
#define _mm512_fmadd_ps emulated_fmadd
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32 emulated_cvtps_epi32
#undef _mm256_cvtps_epi32
#define _mm256_cvtps_epi32 emulated_cvtps_epi32_of_8
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps(x) __builtin_convertvector((emulated_integers)(x), simde__m512)
#undef _mm512_fmadd_round_ps
#define _mm512_fmadd_round_ps(a, b, c, down) ((void)(down), emulated_fmadd_down(a, b, c))
#undef _mm512_cvt_roundps_epi32
#define _mm512_cvt_roundps_epi32(x, down) emulated_cvtps_down(x)
#undef _mm512_cmplt_epi32_mask
#define _mm512_cmplt_epi32_mask(a, b) simde_mm512_cmpgt_epi32_mask(b, a)
#undef _MM_FROUND_NO_EXC
#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
