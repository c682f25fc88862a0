/* What the processor says of itself. None of it comes from cpuinfo, whose feature getters are inline
 * functions over a struct that has changed its layout between releases with one soname. */
#pragma once

#include <kern/plugin.h>

typedef struct {
  uint64_t features;
  kern_vendor vendor;
  uint32_t family, model; /* on x86 */
} cpu_identity;

/* It allocates nothing and opens no file, so it cannot fail. */
cpu_identity cpu_identify(void);

/* Every KERN_FEATURE_ bit that this release has a name for. */
uint64_t cpu_known_features(void);

/* Readies the process for code that uses these features. False if the system refuses. */
bool cpu_enable(uint64_t features);
