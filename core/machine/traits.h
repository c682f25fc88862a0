/* What is known of each microarchitecture. All other code asks for a trait or a cache's size. */
#pragma once

#include "machine/features.h"

/* Of kern_trait. `arm_core` is cpuinfo's number for the microarchitecture, or 0. */
size_t traits_of(const cpu_identity *cpu, unsigned arm_core);
