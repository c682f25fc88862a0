/* The caller's floating-point mode. */
#pragma once

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
/* Not the built-in: GCC takes two calls of it for the same value, whatever arithmetic lies between them. */
static inline uint32_t read_mxcsr(void) {
  uint32_t mxcsr = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
  return mxcsr;
}
#endif

/* Vector kernels also compute lanes and rows that they then drop. With an infinity in the input, those can be
 * invalid operations although no output is. Between these two calls such an operation neither traps nor
 * leaves its flag set. The other exceptions reach the caller as usual. */
#ifdef __x86_64__

/* <fenv.h> would also save the x87 unit, which takes longer than a small call. */
typedef unsigned float_state;
enum { INVALID_FLAG = 1, INVALID_MASK = 1 << 7 };

static inline float_state hide_invalid_operations(void) {
  const unsigned before = read_mxcsr();
  if (!(before & INVALID_MASK)) __builtin_ia32_ldmxcsr(before | INVALID_MASK);
  return before;
}

static inline void stop_hiding_invalid_operations(const float_state *before) {
  const unsigned now = read_mxcsr(), changed = (now ^ *before) & (INVALID_FLAG | INVALID_MASK);
  if (changed) __builtin_ia32_ldmxcsr(now ^ changed);
}

#else

typedef fenv_t float_state;

static inline float_state hide_invalid_operations(void) {
  fenv_t before;
  feholdexcept(&before);
  return before;
}

static inline void stop_hiding_invalid_operations(const float_state *before) {
#  ifdef FE_INVALID /* soft-float targets have no exceptions */
  feclearexcept(FE_INVALID);
#  endif
  feupdateenv(before);
}

#endif

/* Whether denormal results become zero while denormal operands still count: x86's flush-to-zero without its
 * denormals-are-zero. In that mode alone, adding zero to a sum can change it. */
static inline bool flushes_results_only(void) {
#if defined(__x86_64__) || defined(__i386__)
  enum { FLUSH_TO_ZERO = 1 << 15, DENORMALS_ARE_ZERO = 1 << 6 };
  return (read_mxcsr() & (FLUSH_TO_ZERO | DENORMALS_ARE_ZERO)) == FLUSH_TO_ZERO;
#else
  return false;
#endif
}
