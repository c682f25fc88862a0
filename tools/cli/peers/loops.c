/* What a user would write without kern. Built with -O3 -march=native -ffast-math. */
#include "cli/bench/peer.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#  include <immintrin.h>
typedef __m512 floats;
#  define VECTOR_MAX _mm512_max_ps
#elif defined(__AVX__)
#  include <immintrin.h>
typedef __m256 floats;
#  define VECTOR_MAX _mm256_max_ps
#elif defined(__SSE2__)
#  include <immintrin.h>
typedef __m128 floats;
#  define VECTOR_MAX _mm_max_ps
#elif defined(__ARM_NEON)
#  include <arm_neon.h>
typedef float32x4_t floats;
#  define VECTOR_MAX vmaxq_f32
#endif

/* Four vector accumulators, and no thought for NaN. */
static void bare_maximum(void *state) {
  const problem *p = state;
  const float *x = p->input.data;
  float max = x[0];
  size_t i = 0;
#ifdef VECTOR_MAX
  enum { LANES = sizeof(floats) / sizeof(float) };
  typedef floats unaligned __attribute__((aligned(4)));
  floats a = (floats){0} + max, b = a, c = a, d = a;
  for (const size_t n = p->n; i + 4 * (size_t)LANES <= n; i += 4 * (size_t)LANES) {
    const unaligned *v = (const unaligned *)(x + i);
    a = VECTOR_MAX(a, v[0]);
    b = VECTOR_MAX(b, v[1]);
    c = VECTOR_MAX(c, v[2]);
    d = VECTOR_MAX(d, v[3]);
  }
  a = VECTOR_MAX(VECTOR_MAX(a, b), VECTOR_MAX(c, d));
  for (size_t lane = 0; lane < LANES; lane++) max = fmaxf(max, a[lane]);
#endif
  for (; i < p->n; i++) max = fmaxf(max, x[i]);
  *(float *)p->output.data = max;
}

static void plain_row_maxima(void *state) {
  const problem *p = state;
  const size_t rows = p->batch, n = p->n;
  const float *restrict x = p->input.data;
  float *restrict maxima = p->output.data;
  for (size_t row = 0; row < rows; row++, x += n) {
    float max = -FLT_MAX;
    for (size_t i = 0; i < n; i++) max = fmaxf(max, x[i]);
    maxima[row] = max;
  }
}

static inline int32_t clamp(int32_t value, int32_t min, int32_t max) {
  value = value < min ? min : value;
  return value > max ? max : value;
}

static void plain_window(void *state) {
  const problem *p = state;
  const size_t rows = p->batch, length = p->n;
  const uint32_t shift = p->shift;
  const int16_t *restrict input = p->input.data, *restrict window = p->weights.data;
  int16_t *restrict output = p->output.data;
  for (size_t row = 0; row < rows; row++)
    for (size_t i = 0; i < length; i++)
      output[row * length + i] =
          (int16_t)clamp((input[row * length + i] * window[i]) >> shift, INT16_MIN, INT16_MAX);
}

/* For one scale below 1, as the benchmark has. */
static inline void requantize_loop(const problem *p, kern_requantize_scheme scheme) {
  const int32_t *restrict input = p->input.data;
  uint8_t *restrict output = p->output.data;
  const size_t n = p->n;
  const int32_t zero = p->requantize.zero_point, min = p->requantize.min, max = p->requantize.max;
  const float scale = (float)p->requantize.scale;
  uint32_t bits = 0;
  memcpy(&bits, &scale, sizeof bits);
  const int32_t multiplier = (int32_t)((bits & 0x7FFFFF) | 0x800000) << 7,
                shift = 126 - (int32_t)(bits >> 23);
  const int32_t mask = (1 << shift) - 1;
  for (size_t i = 0; i < n; i++) {
    const int64_t product = (int64_t)input[i] * multiplier;
    int32_t y = 0;
    if (scheme == KERN_REQUANTIZE_FP32) {
      y = (int32_t)rintf((float)input[i] * scale);
    } else if (scheme == KERN_REQUANTIZE_PRECISE) {
      y = (int32_t)((product + (INT64_C(1) << (shift + 30)) - (input[i] < 0)) >> (shift + 31));
    } else {
      const int32_t high = (int32_t)((product + (1 << 30)) >> 31);
      y = (high >> shift) + ((high & mask) > (mask >> 1) + (high < 0));
    }
    output[i] = (uint8_t)clamp(y + zero, min, max);
  }
}

static void plain_fp32(void *state) { requantize_loop(state, KERN_REQUANTIZE_FP32); }
static void plain_precise(void *state) { requantize_loop(state, KERN_REQUANTIZE_PRECISE); }
static void plain_q31(void *state) { requantize_loop(state, KERN_REQUANTIZE_Q31); }

static bool prepare(const problem *p, size_t threads, contender *c) {
  (void)threads;
  const kern_requantize_scheme scheme = p->requantize.scheme;
  c->state = (void *)p;
  c->run = p->op == KERN_OPERATOR_RMAX         ? (p->batch ? plain_row_maxima : bare_maximum)
           : p->op == KERN_OPERATOR_WINDOW     ? plain_window
           : scheme == KERN_REQUANTIZE_FP32    ? plain_fp32
           : scheme == KERN_REQUANTIZE_PRECISE ? plain_precise
                                               : plain_q31;
  return p->requantize.scales == NULL;
}

EXPORT_PEERS({"bare-max", OPERATOR_BIT(RMAX), prepare, NULL},
             {"plain-c", OPERATOR_BIT(WINDOW) | OPERATOR_BIT(REQUANTIZE), prepare, NULL});
