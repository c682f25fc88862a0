#include "cli/bench/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SAMPLE_SECONDS 0.0003 /* long beside the clock's cost, short beside a noisy neighbour's bursts */
enum { MIN_ROUNDS = 3, SETTLE_MICROSECONDS = 60000, SAMPLES_AFTER_SETTLING = 8 };

static double read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double seconds_now(void) { return read_clock(CLOCK_MONOTONIC); }

/* Twice the caches together, since replacement is not strictly by age. */
static buffer eviction_buffer(void) {
  const kern_cpu_info *cpu = kern_cpu();
  return buffer_create(2 * or_default(cpu->l1d_bytes + cpu->l2_bytes + cpu->l3_bytes, 64 << 20),
                       PLACE_ALIGNED);
}

static void sample(contender *c, const timing *how, const buffer *eviction) {
  if (how->evicted && !eviction->data)
    problem_evict(how->evicted);
  else if (eviction->data)
    for (size_t i = 0; i < eviction->bytes; i += 64) ((volatile char *)eviction->data)[i]++;
  else
    c->run(c->state); /* brings back what the previous contender evicted */
  const double cpu_start = read_clock(CLOCK_PROCESS_CPUTIME_ID), start = seconds_now();
  for (size_t i = 0; i < c->iterations; i++) c->run(c->state);
  const double seconds = (seconds_now() - start) / (double)c->iterations;
  if (seconds >= c->seconds) return;
  c->seconds = seconds;
  c->cpu_seconds = (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / (double)c->iterations;
}

void measure(contender *contenders, size_t count, const timing *how) {
  const bool progress = how->label && isatty(STDERR_FILENO);
  const bool is_cold = how->cold || how->evicted;
  buffer eviction =
      is_cold && !(how->evicted && problem_evict(how->evicted)) ? eviction_buffer() : (buffer){0};
  for (contender *c = contenders; c < contenders + count; c++) {
    for (c->iterations = 1;; c->iterations *= 2) {
      c->seconds = INFINITY;
      sample(c, how, &eviction);
      if (is_cold || c->seconds * (double)c->iterations >= SAMPLE_SECONDS) break;
    }
  }
  const double start = seconds_now(), budget = how->min_time * (double)count;
  double shown = -1;
  for (size_t round = 0; round < MIN_ROUNDS || seconds_now() - start < budget; round++) {
    const double elapsed = seconds_now() - start;
    if (progress && elapsed - shown > 0.1) {
      fprintf(stderr, "\r%s: %.0f%%\033[K", how->label, fmin(100, 100 * elapsed / budget));
      shown = elapsed;
    }
    for (contender *c = contenders; c < contenders + count; c++) {
      if (how->settle) usleep(SETTLE_MICROSECONDS);
      for (int i = 0; i < (how->settle ? SAMPLES_AFTER_SETTLING : 1); i++) sample(c, how, &eviction);
    }
  }
  if (progress) fputs("\r\033[K", stderr);
  buffer_destroy(&eviction);
}

bool flush_denormals(void) {
#if defined(__x86_64__) || defined(__i386__)
  if (!(kern_cpu()->features & KERN_FEATURE_SSE2)) return false;
  uint32_t mode = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(mode));
  mode |= 0x8040; /* flush to zero, and denormals are zero */
  __asm__ volatile("ldmxcsr %0" : : "m"(mode));
  return true;
#elif defined(__aarch64__)
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1 << 24));
  return true;
#elif defined(__arm__) && defined(__ARM_FP)
  uint32_t mode = 0;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  __asm__ volatile("vmsr fpscr, %0" : : "r"(mode | 1 << 24));
  return true;
#else
  return false;
#endif
}
