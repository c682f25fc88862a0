#include "machine/cores.h"

#include "base/sizes.h"
#include "machine/system.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Up to two numbers; what is absent or a word, such as "max", reads as 0. */
static long long read_numbers(const char *folder, const char *file, long long *second) {
  char path[PATH_MAX + 32], text[64], *end = NULL;
  snprintf(path, sizeof path, "%s/%s", folder, file);
  read_text(path, text, sizeof text);
  const long long first = strtoll(text, &end, 10);
  if (second) *second = strtoll(end, NULL, 10);
  return first;
}

static size_t folder_quota(const char *folder, bool version2) {
  long long period = version2 ? 0 : read_numbers(folder, "cpu.cfs_period_us", NULL);
  const long long quota =
      version2 ? read_numbers(folder, "cpu.max", &period) : read_numbers(folder, "cpu.cfs_quota_us", NULL);
  if (quota <= 0 || period <= 0 || quota / period > KERN_MAX_THREADS) return SIZE_MAX;
  /* Rounded down: one throttled worker would stall the whole call. */
  return quota < period ? 1 : (size_t)(quota / period);
}

static size_t hierarchy_quota(const char *mount, const char *group, bool version2) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%s%s", mount, version2 ? "" : "/cpu", group);
  size_t cores = SIZE_MAX;
  for (;;) {
    cores = min_size(cores, folder_quota(folder, version2));
    char *slash = strrchr(folder, '/');
    if (slash == NULL || (size_t)(slash - folder) < strlen(mount)) return cores;
    *slash = '\0';
  }
}

static bool lists_cpu(char *controllers) {
  for (const char *name; (name = strsep(&controllers, ",")) != NULL;)
    if (strcmp(name, "cpu") == 0) return true;
  return false;
}

size_t cpu_cgroup_quota(const char *membership_file, const char *mount) {
  char text[8192], *rest = text;
  read_text(membership_file, text, sizeof text);
  size_t cores = SIZE_MAX;
  for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
    strsep(&line, ":"); /* a line is id:controllers:path */
    char *controllers = strsep(&line, ":");
    if (line == NULL) continue;
    const bool version2 = controllers[0] == '\0';
    if (version2 || lists_cpu(controllers)) cores = min_size(cores, hierarchy_quota(mount, line, version2));
  }
  return cores;
}

size_t cpu_usable_cores(void) {
  cpu_set_t sets[8]; /* 8192 CPUs, the most that Linux can be built for */
  const int allowed = sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
  const size_t quota = cpu_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  return min_size(min_size(allowed > 0 ? (size_t)allowed : 1, quota), KERN_MAX_THREADS);
}
