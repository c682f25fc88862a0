#include "machine/cache_probe.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

#ifdef __x86_64__
#  include <sys/prctl.h>

/* In ticks of the time-stamp counter, for four loads at once. Other CPUs are not timed: a wrong threshold is
 * worse than going by size. */
static uint64_t measured_threshold(const cpu_identity *cpu) {
  /* Zen 3 and 4: L3 takes up to 170, and memory from 340. */
  if (cpu->vendor == KERN_VENDOR_AMD && cpu->family == 0x19) return 210;
  /* Emerald Rapids: L2 takes up to 120. Its L3, at 180 to 620, is so far that it repays prefetching too. */
  if (cpu->vendor == KERN_VENDOR_INTEL && cpu->family == 6 && cpu->model == 207) return 300;
  return 0;
}

static uint64_t usable_threshold(const cpu_identity *cpu) {
  const uint64_t ticks = measured_threshold(cpu);
  int access = 0; /* a sandbox may have made reading the counter fatal */
  return ticks && prctl(PR_GET_TSC, &access) == 0 && access == PR_TSC_ENABLE ? ticks : 0;
}

/* The loads overlap, so the slowest decides. That is intended: a few misses cost more than
 * needless prefetch. */
bool cache_probe_misses(const cache_probe *probe, const char *const bytes[PROBED_BYTES]) {
  __builtin_ia32_lfence();
  const uint64_t start = __builtin_ia32_rdtsc();
  __builtin_ia32_lfence();
  for (size_t i = 0; i < PROBED_BYTES; i++) (void)*(const volatile char *)bytes[i];
  __builtin_ia32_lfence();
  return __builtin_ia32_rdtsc() - start > probe->cold_ticks;
}

#else

static uint64_t usable_threshold(const cpu_identity *cpu) {
  (void)cpu;
  return 0;
}

bool cache_probe_misses(const cache_probe *probe, const char *const bytes[PROBED_BYTES]) {
  (void)probe, (void)bytes;
  return false;
}

#endif

kern_status cache_probe_create(const cpu_description *cpu, const char *mode, const char *source,
                               cache_probe *probe) {
  if (mode == NULL || strcmp(mode, "auto") == 0) {
    /* Half of the last cache is left to the weights, the other layers and the other cores. */
    const size_t bytes = max_size(cpu->machine.l2_bytes, cpu->machine.l3_bytes / 2);
    const uint64_t ticks = usable_threshold(&cpu->identity);
    *probe = (cache_probe){bytes, ticks, ticks ? "auto, by timing loads" : "auto, by size"};
  } else if (strcmp(mode, "warm") == 0) {
    *probe = (cache_probe){SIZE_MAX, 0, "warm"};
  } else if (strcmp(mode, "cold") == 0) {
    *probe = (cache_probe){0, 0, "cold"};
  } else {
    return REFUSE("%s is \"%.64s\"; it must be one of: warm cold auto", source, mode);
  }
  return KERN_OK;
}
