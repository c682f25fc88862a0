#include "cli/bench/roofline.h"

#include <string.h>

enum { CHAINS = 12, STEPS = 4096 };

/* Defines name_peak, which does CHAINS * STEPS vector multiply-adds, name_copy, which folds several
 * input vectors into each output vector where the input is the larger, and name_read, which loads from each
 * cache line. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_PROBES(name, width, attributes)                                                               \
  typedef float name##_floats __attribute__((vector_size(width)));                                           \
  typedef uint32_t name##_bits __attribute__((vector_size(width), aligned(4), may_alias));                   \
  attributes static void name##_peak(void *state) {                                                          \
    volatile float *seed = state;                                                                            \
    const name##_floats factor = (name##_floats){0} + *seed;                                                 \
    name##_floats sums[CHAINS];                                                                              \
    _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = factor + (float)i;                   \
    for (int step = 0; step < STEPS; step++)                                                                 \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;         \
    _Pragma("GCC unroll 12") for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];                            \
    memcpy((float *)state + 1, &sums[0], width);                                                             \
  }                                                                                                          \
  attributes static void name##_copy(void *state) {                                                          \
    const problem *p = state;                                                                                \
    const name##_bits *from = p->input.data;                                                                 \
    name##_bits *to = p->output.data;                                                                        \
    const size_t inputs = p->input.bytes / (width), outputs = p->output.bytes / (width);                     \
    size_t i = 0, o = 0;                                                                                     \
    for (; o < outputs && inputs - i >= outputs - o + 3; o++, i += 4)                                        \
      to[o] = from[i] ^ from[i + 1] ^ from[i + 2] ^ from[i + 3];                                             \
    for (; o < outputs && i < inputs; o++, i++) to[o] = ~from[i];                                            \
    for (; o < outputs; o++) to[o] = (name##_bits){1};                                                       \
  }                                                                                                          \
  attributes static void name##_read(void *state) {                                                          \
    const buffer *b = state;                                                                                 \
    const size_t quarter = b->bytes / 4 / 64 * 64;                                                           \
    name##_bits all = {0};                                                                                   \
    for (const char *at = b->data, *end = at + quarter; at != end; at += 64)                                 \
      _Pragma("GCC unroll 4") for (size_t i = 0; i < 4; i++) {                                               \
        __builtin_prefetch((const void *)((uintptr_t)at + i * quarter + 1024)); /* NOLINT(*-int-to-ptr) */   \
        all ^= *(const name##_bits *)(at + i * quarter);                                                     \
      }                                                                                                      \
    volatile uint32_t kept = all[0];                                                                         \
    (void)kept;                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_PROBES(baseline, 16, )
#if defined(__x86_64__)
DEFINE_PROBES(fma, 32, __attribute__((target("avx,fma"))))
DEFINE_PROBES(avx512, 64, __attribute__((target("avx512f"))))
#endif

typedef struct {
  void (*peak)(void *state), (*copy)(void *state);
  int lanes;
  void (*read)(void *state);
} probes;

static probes widest(void) {
#if defined(__x86_64__)
  if (kern_cpu()->features & KERN_FEATURE_AVX512F) return (probes){avx512_peak, avx512_copy, 16, avx512_read};
  if (kern_cpu()->features & KERN_FEATURE_FMA3) return (probes){fma_peak, fma_copy, 8, fma_read};
#endif
  return (probes){baseline_peak, baseline_copy, 4, baseline_read};
}

/* Defines name_peak, which runs `instructions` CHAINS * STEPS times. %0 is a sum, %1 scratch and %2
 * a factor. */
// NOLINTBEGIN(bugprone-macro-parentheses): an asm statement takes only literal text
#define DEFINE_BYTE_PEAK(name, width, attributes, class, instructions)                                       \
  attributes static void name##_peak(void *state) {                                                          \
    typedef int32_t vector __attribute__((vector_size(width)));                                              \
    vector sums[CHAINS] = {{0}}, scratch, factor = (vector){0} + *(const int32_t *)state;                    \
    for (int step = 0; step < STEPS; step++)                                                                 \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) __asm__ volatile(                            \
          instructions : "+" class(sums[i]), "=&" class(scratch) : class(factor));                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__x86_64__)
#  define PAIRS "vpmaddwd %2, %2, %1; vpaddd %1, %0, %0"
DEFINE_BYTE_PEAK(pairs256, 32, __attribute__((target("avx2"))), "x", PAIRS)
DEFINE_BYTE_PEAK(pairs512, 64, __attribute__((target("avx512bw"))), "v", PAIRS)
DEFINE_BYTE_PEAK(words256, 32, __attribute__((target("avx2"))), "x", "%{vex%} vpdpwssd %2, %2, %0")
DEFINE_BYTE_PEAK(words512, 64, __attribute__((target("avx512vnni"))), "v", "vpdpwssd %2, %2, %0")
DEFINE_BYTE_PEAK(quads256, 32, __attribute__((target("avx2"))), "x", "%{vex%} vpdpbusd %2, %2, %0")
DEFINE_BYTE_PEAK(quads512, 64, __attribute__((target("avx512vnni"))), "v", "vpdpbusd %2, %2, %0")
#elif defined(__aarch64__)
DEFINE_BYTE_PEAK(quads, 16, , "w", ".arch armv8.2-a+dotprod\n sdot %0.4s, %2.16b, %2.16b")
#endif

/* Without any of these, exact products of integers are about as fast as those of floats. */
static probes best_on_integers(bool are_bytes) {
  const uint64_t features = kern_cpu()->features;
#if defined(__x86_64__)
  if (features & KERN_FEATURE_AVX512VNNI)
    return are_bytes ? (probes){quads512_peak, .lanes = 64} : (probes){words512_peak, .lanes = 32};
  if (features & KERN_FEATURE_AVX512BW) return (probes){pairs512_peak, .lanes = 32};
  if (features & KERN_FEATURE_AVXVNNI)
    return are_bytes ? (probes){quads256_peak, .lanes = 32} : (probes){words256_peak, .lanes = 16};
  if (features & KERN_FEATURE_AVX2) return (probes){pairs256_peak, .lanes = 16};
#elif defined(__aarch64__)
  if (features & KERN_FEATURE_NEON_DOT && are_bytes) return (probes){quads_peak, .lanes = 16};
#endif
  (void)features, (void)are_bytes;
  return widest();
}

double roofline_peak(peak_kind kind) {
  const probes best = kind == FLOAT_PEAK ? widest() : best_on_integers(kind == BYTES_PEAK);
  float state[1 + 16] = {0.5f};
  contender c = {.run = best.peak, .state = state};
  measure(&c, 1, &(timing){.min_time = 0.15});
  return (double)CHAINS * STEPS * best.lanes / c.seconds;
}

contender roofline_copy(problem *p) { return (contender){.name = "copy", .run = widest().copy, .state = p}; }
contender roofline_read(buffer *b) { return (contender){.name = "read", .run = widest().read, .state = b}; }
