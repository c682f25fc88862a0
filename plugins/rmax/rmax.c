/* The maximum of an array, in several independent chains so that they hide each other's latency. It packs
 * nothing. On x86 a maximum drops NaN, so each chain also compares its inputs to see whether any is one. */
#include "kernel.h"
#include "simd/simd.h"

#include <math.h>

#define CHAINS ((size_t)(SIMD_REGISTERS > 8 ? 4 : 2))
#define STEP (2 * CHAINS * LANES)
enum { REPAYS_FLAG = 1 << 12, PAST_L1 = 1 << 14, LONG_ARRAY = 1 << 19 }; /* elements */
enum { PREFETCH_BYTES = 768 };

typedef struct {
  vf32 max;
  nan_record nans;
} chain;

INLINE void absorb(chain *c, vf32 a, vf32 b) {
  IN_REGISTER(a);
  IN_REGISTER(b);
  c->max = f_max(c->max, f_max(a, b));
  c->nans = f_record_nans(c->nans, a, b);
}

/* Two vectors for each chain, from places `apart` elements apart. */
INLINE void absorb_step(chain *chains, const float *x, size_t apart) {
  UNROLLED (i, CHAINS) absorb(&chains[i], f_load(x + i * apart), f_load(x + i * apart + LANES));
}

/* Fewer elements than a vector, but at least one. It is filled up with minus infinity, or with some of them
 * again. */
INLINE vf32 load_filled(size_t n, const float *x) {
#if HAS_MASKS
  const lane_mask places = lane_places();
  return f_select(places < (int32_t)n, load_first(x, n * sizeof *x), f_splat(-INFINITY));
#elif SIMD_BYTES == 32
  if (n >= 4) return _mm256_set_m128(_mm_loadu_ps(x + n - 4), _mm_loadu_ps(x));
  const __m128 few = {x[0], x[n / 2], x[n - 1], x[0]};
  return _mm256_set_m128(few, few);
#else
  return (vf32){x[0], x[n / 2], x[n - 1], x[0]};
#endif
}

NOINLINE float of_short_array(size_t n, const float *x) {
  const vf32 all = load_filled(n, x);
  return holds_nan(f_record_nans(no_nans(), all, all)) ? NAN : f_reduce_max(all);
}

NOINLINE float comparing(size_t n, const float *x) {
  if (n < LANES) return of_short_array(n, x);
  /* Elements may be seen twice, so the two ends cover what the aligned middle leaves out. */
  const float *end = x + n, *p = x + (LANES - (uintptr_t)x / sizeof *x % LANES);
  chain chains[CHAINS];
  UNROLLED (i, CHAINS) chains[i] = (chain){f_load(x), no_nans()};
  chains[0].nans = f_record_nans(no_nans(), f_load(x), f_load(x));
  if (n >= STEP) {
    absorb_step(chains, end - STEP, 2 * LANES);
    if (n >= LONG_ARRAY) { /* several streams keep more of memory's lines in flight than one */
      const size_t apart = (size_t)(end - p) / STEP * 2 * LANES;
      for (size_t i = 0; i < apart; i += 2 * LANES) absorb_step(chains, p + i, apart);
      p += CHAINS * apart;
    }
    /* With 256-bit vectors, Emerald Rapids reads L2 a tenth faster if it is asked ahead. */
    for (; SIMD_BYTES == 32 && n >= PAST_L1 && (size_t)(end - p) > STEP; p += STEP) {
      UNROLLED (line, CHAINS) prefetch(p, PREFETCH_BYTES + line * CACHE_LINE);
      absorb_step(chains, p, 2 * LANES);
    }
    for (; (size_t)(end - p) > STEP; p += STEP) absorb_step(chains, p, 2 * LANES);
  } else {
    for (; (size_t)(end - p) > LANES; p += LANES) absorb(&chains[1], f_load(p), f_load(p));
    absorb(&chains[0], f_load(end - LANES), f_load(end - LANES));
  }

  UNROLLED (i, CHAINS)
    if (__builtin_expect(holds_nan(chains[i].nans), 0)) return NAN;
  UNROLLED (i, CHAINS / 2) chains[i].max = f_max(chains[i].max, chains[CHAINS - 1 - i].max);
  return f_reduce_max(CHAINS == 4 ? f_max(chains[0].max, chains[1].max) : chains[0].max);
}

#if SIMD_BYTES == 64 && !defined(SIMD_EMULATED)
/* x86's maximum raises the invalid flag for any NaN, which saves the comparisons if the flag was clear. Only
 * AVX-512 relies on that: Valgrind keeps no flags, and runs the narrower vectors. */
INLINE bool is_invalid_raised(void) {
  /* Not _mm_getcsr: GCC takes two calls of it for the same value, whatever arithmetic lies between them. */
  uint32_t status = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(status));
  return status & _MM_EXCEPT_INVALID;
}

NOINLINE float watching_the_flag(size_t n, const float *x) {
  const bool wants_streams = n >= LONG_ARRAY && !(this_machine()->traits & KERN_TRAIT_FAST_L3);
  if (wants_streams || is_invalid_raised()) return comparing(n, x);
  const float *end = x + n, *p = x + (LANES - (uintptr_t)x / sizeof *x % LANES);
  vf32 maxima[2 * CHAINS];
  UNROLLED (i, 2 * CHAINS) maxima[i] = f_max(f_load(x), f_load(end - STEP + i * LANES));
  for (; (size_t)(end - p) > STEP; p += STEP)
    UNROLLED (i, 2 * CHAINS) maxima[i] = f_max(maxima[i], f_load(p + i * LANES));
  UNROLLED (i, CHAINS) maxima[i] = f_max(maxima[i], maxima[CHAINS + i]);
  vf32 all = f_max(f_max(maxima[0], maxima[1]), f_max(maxima[2], maxima[3]));
  IN_ORDER(all);
  return is_invalid_raised() ? NAN : f_reduce_max(all);
}

static float run(size_t n, const float *x) { return (n < REPAYS_FLAG ? comparing : watching_the_flag)(n, x); }
#else
static float run(size_t n, const float *x) { return comparing(n, x); }
#endif

/* ---- Rows ---- */

/* Reducing a vector to a number takes longer than reading a short row, so four rows share that. */
enum { TOGETHER = 4, LONG_ROW = 32 * LANES };

INLINE void four_rows(size_t n, const float *x, size_t stride, float *max, bool is_short) {
  vf32 maxima[TOGETHER], next[TOGETHER];
  nan_record nans = no_nans();
  UNROLLED (r, TOGETHER)
    maxima[r] = is_short ? load_filled(n, x + r * stride) : f_load(x + r * stride + n - LANES);
  UNROLLED (r, TOGETHER / 2) nans = f_record_nans(nans, maxima[2 * r], maxima[2 * r + 1]);
  for (size_t i = 0; !is_short && i + LANES < n; i += LANES) {
    UNROLLED (r, TOGETHER) {
      next[r] = f_load(x + r * stride + i);
      IN_REGISTER(next[r]);
      maxima[r] = f_max(maxima[r], next[r]);
    }
    UNROLLED (r, TOGETHER / 2) nans = f_record_nans(nans, next[2 * r], next[2 * r + 1]);
  }
  f_reduce_max_of_four(maxima, max);
  if (__builtin_expect(holds_nan(nans), 0))
    for (size_t r = 0; r < TOGETHER; r++) max[r] = run(n, x + r * stride);
}

INLINE void in_fours(size_t rows, size_t n, const float *x, size_t stride, float *max, bool is_short) {
  for (size_t done = 0; done < rows; done += TOGETHER) {
    const size_t row = min_size(done, rows - TOGETHER); /* the last four may overlap those before */
    four_rows(n, x + row * stride, stride, max + row, is_short);
  }
}

/* With AVX-512 this file is compiled for 256-bit vectors too, which are twice as fast on rows that fit them.
 */
void rmax_rows_at_half_width(size_t rows, size_t n, const float *x, size_t stride, float *max);

#ifdef SIMD_HALF_WIDTH
void rmax_rows_at_half_width(size_t rows, size_t n, const float *x, size_t stride, float *max) {
  if (n < LANES)
    in_fours(rows, n, x, stride, max, true);
  else
    in_fours(rows, LANES, x, stride, max, false);
}
#else
static void run_rows(size_t rows, size_t n, const float *x, size_t stride, float *max) {
  if (rows < TOGETHER || n >= LONG_ROW)
    for (size_t row = 0; row < rows; row++) max[row] = run(n, x + row * stride);
#  if SIMD_BYTES == 64
  else if (n <= LANES / 2)
    rmax_rows_at_half_width(rows, n, x, stride, max);
#  endif
  else if (n < LANES)
    in_fours(rows, n, x, stride, max, true);
  else
    in_fours(rows, n, x, stride, max, false);
}

const kern_kernel rmax = {KERNEL("rmax", RMAX, RANK_GENERAL), .flags = UNFUSED_ARITHMETIC, .rmax = run,
                          .rmax_rows = run_rows};
#endif
