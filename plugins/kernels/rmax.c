#include "../simd/simd.h"
#include "kernels.h"

#include <math.h>

#define CHAINS ((size_t)(SIMD_REGISTERS > 8 ? 4 : 2))
#define STEP (2 * CHAINS * LANES)
enum { LONG_ARRAY = 1 << 19 };

/* Where max drops NaN, a running sum notices it; a fused multiply-add takes in two vectors at once. */
typedef struct {
  vf32 max, sum;
} chain;

INLINE void absorb(chain *c, vf32 a, vf32 b) {
  IN_REGISTER(a);
  IN_REGISTER(b);
  c->max = f_max(c->max, f_max(a, b));
  if (SIMD_MAX_KEEPS_NAN) return;
  const uint32_t arithmetic = SIMD_ARITHMETIC;
  c->sum = arithmetic & KERN_KERNEL_FUSED ? f_madd(c->sum, a, b) : f_add(c->sum, f_add(a, b));
}

/* Two vectors for each chain, from places `apart` elements apart. */
INLINE void absorb_step(chain *chains, const float *x, size_t apart) {
  UNROLLED (i, CHAINS) absorb(&chains[i], f_load(x + i * apart), f_load(x + i * apart + LANES));
}

INLINE void merge(chain *c, const chain *other) {
  c->max = f_max(c->max, other->max);
  c->sum = f_add(c->sum, other->sum);
}

NOINLINE float one_by_one(size_t n, const float *x) {
  float max = x[0];
  for (size_t i = 1; i < n; i++) max = x[i] > max || isnan(x[i]) ? x[i] : max;
  return max;
}

/* Infinities can make the sum NaN too. */
NOINLINE bool holds_nan(size_t n, const float *x) {
  for (size_t block = 0; block * LANES < n; block++)
    if (f_any_nan(f_load(x + block_start(block, LANES, n)))) return true;
  return false;
}

static float run(size_t n, const float *x) {
  if (n < LANES) return one_by_one(n, x);
  /* Elements may be seen twice, so the two ends cover what the aligned middle leaves out. */
  const float *end = x + n, *p = x + (LANES - (uintptr_t)x / sizeof *x % LANES);
  chain chains[CHAINS];
  UNROLLED (i, CHAINS) chains[i] = (chain){f_load(x), i ? f_splat(0) : f_load(x)};
  if (n >= STEP) {
    absorb_step(chains, end - STEP, 2 * LANES);
    if (n >= LONG_ARRAY) { /* several streams keep more of memory's lines in flight than one */
      const size_t apart = (size_t)(end - p) / STEP * 2 * LANES;
      for (size_t i = 0; i < apart; i += 2 * LANES) absorb_step(chains, p + i, apart);
      p += CHAINS * apart;
    }
    for (; (size_t)(end - p) > STEP; p += STEP) absorb_step(chains, p, 2 * LANES);
  } else {
    for (; (size_t)(end - p) > LANES; p += LANES) absorb(&chains[1], f_load(p), f_load(p));
    absorb(&chains[0], f_load(end - LANES), f_load(end - LANES));
  }

  if (CHAINS == 4)
    UNROLLED (i, 2) merge(&chains[i], &chains[CHAINS - 1 - i]);
  merge(&chains[0], &chains[1]);
  const float max = f_reduce_max(chains[0].max);
  return !SIMD_MAX_KEEPS_NAN && f_any_nan(chains[0].sum) && holds_nan(n, x) ? NAN : max;
}

const kern_kernel rmax = {KERNEL("rmax", RMAX, RANK_GENERAL),
                          .flags = SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS, .rmax = run};
