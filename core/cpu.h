/* What the CPU offers, and how much of it this process may use. */
#pragma once

#include <kern/kern.h>

/* Every KERN_FEATURE_ bit that this release has a name for. */
uint64_t cpu_known_features(void);

/* From the affinity mask and the cgroup quota; at least 1. */
size_t cpu_usable_cores(void);

/* The smallest CPU quota, in whole cores, of the cgroups listed in `membership_file` and of their ancestors
 * under `mount`. SIZE_MAX if there is none. */
size_t cpu_cgroup_quota(const char *membership_file, const char *mount);
