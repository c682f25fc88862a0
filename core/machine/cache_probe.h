/* Guesses whether a call's tensors are in the caches ("warm") or will come from memory ("cold"). The fastest
 * loop for one is slow for the other. Results never depend on the guess. */
#pragma once

#include "machine/cpu.h"

typedef struct {
  size_t cold_bytes;   /* tensors that are this large together count as cold, unasked */
  uint64_t cold_ticks; /* so do those whose loads take longer than this; 0: loads are not timed */
  const char *in_words;
} cache_probe;

/* `mode` is "warm", "cold", "auto" or NULL, and `source` names it in errors. */
kern_status cache_probe_create(const cpu_description *cpu, const char *mode, const char *source,
                               cache_probe *probe);

/* Timing takes about 40 ns, which is over a hundredth of a call on fewer input elements than this. */
enum { LEAST_PROBED_ELEMENTS = 32 << 10 };

enum { PROBED_BYTES = 4 };

/* Times a load of each byte, for a probe that has `cold_ticks`. Asking fetches them, so ask only once. */
bool cache_probe_misses(const cache_probe *probe, const char *const bytes[PROBED_BYTES]);
