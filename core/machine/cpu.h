/* The CPU's name, caches and speed, found once. */
#pragma once

#include "machine/features.h"

typedef struct {
  kern_cpu_info info;
  kern_machine machine;
  cpu_identity identity;
} cpu_description;

/* NULL, with the error set, if memory or file descriptors are too short to find out. A later call tries
 * again. */
const cpu_description *cpu_describe(void);

/* Whether an `id` that this or any other release stored stands for this CPU. */
bool cpu_has_id(const char *id);
