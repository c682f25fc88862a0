/* How many cores this process may use. */
#pragma once

#include <stddef.h>

/* From the affinity mask and the cgroup quota; at least 1. */
size_t cpu_usable_cores(void);

/* The smallest CPU quota, in whole cores, of the cgroups listed in `membership_file` and of their ancestors
 * under `mount`. SIZE_MAX if there is none. */
size_t cpu_cgroup_quota(const char *membership_file, const char *mount);
