#include "machine/cpu.h"

#include "base/error.h"
#include "machine/cores.h"
#include "machine/forks.h"
#include "machine/system.h"
#include "machine/traits.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The feature bits of release 1.0. An id holds no others, so that a new bit does not change it. */
#define ID_FEATURES UINT64_C(0x1FF00003FFF)

static char cpu_name[64] = "unknown", cpu_id[128];
static cpu_description cpu = {.info = {.name = cpu_name, .id = cpu_id}};
static atomic_bool is_described;

#ifdef KERN_HAVE_CPUINFO
#  include <cpuinfo.h>

/* cpuinfo changes its structs without changing its soname: a package's name has grown from 48 bytes to 64. So
 * only the first member of each is trusted. A cache's ways come next, and count only if they explain its
 * size. */
static size_t cache_bytes(const struct cpuinfo_cache *cache) { return cache ? cache->size : 0; }

static size_t cache_ways(const struct cpuinfo_cache *c) {
  return c && (uint64_t)c->associativity * c->sets * c->partitions * c->line_size == c->size
             ? c->associativity
             : 0;
}

/* Returns cpuinfo's number for the microarchitecture, or 0. */
static unsigned read_cpuinfo(kern_cpu_info *info) {
  /* Without these files cpuinfo prints errors and fails, and then its getters abort. */
  if (access("/sys/devices/system/cpu/possible", R_OK) != 0 ||
      access("/sys/devices/system/cpu/present", R_OK) != 0 || access("/proc/cpuinfo", R_OK) != 0 ||
      !cpuinfo_initialize())
    return 0;
  const struct cpuinfo_package *package = cpuinfo_get_package(0);
  if (package && package->name[0]) snprintf(cpu_name, sizeof cpu_name, "%s", package->name);
  info->l1d_bytes = cache_bytes(cpuinfo_get_l1d_cache(0));
  info->l1d_ways = cache_ways(cpuinfo_get_l1d_cache(0));
  info->l2_bytes = cache_bytes(cpuinfo_get_l2_cache(0));
  info->l2_ways = cache_ways(cpuinfo_get_l2_cache(0));
  info->l3_bytes = cache_bytes(cpuinfo_get_l3_cache(0));
  const struct cpuinfo_uarch_info *fastest = cpuinfo_get_uarch(0);
  return fastest ? fastest->uarch : 0;
}
#else
static unsigned read_cpuinfo(kern_cpu_info *info) {
  (void)info;
  return 0;
}
#endif

/* cpuinfo has a field for this, but never fills it. Virtual machines mostly lack cpufreq. */
static uint64_t read_frequency(void) {
  char text[1024];
  read_text("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", text, sizeof text);
  if (text[0]) return strtoull(text, NULL, 10) * 1000;
  read_text("/proc/cpuinfo", text, sizeof text);
  const char *line = strstr(text, "\ncpu MHz"), *colon = line ? strchr(line, ':') : NULL;
  return colon ? strtoull(colon + 1, NULL, 10) * 1000000 : 0;
}

static size_t or_typical(size_t value, size_t typical) { return value ? value : typical; }

static void describe(void) {
  kern_cpu_info *info = &cpu.info;
  cpu.identity = cpu_identify();
  const unsigned microarchitecture = read_cpuinfo(info);
  info->features = cpu.identity.features;
  info->frequency_hz = read_frequency();
  info->usable_cores = cpu_usable_cores();
  cpu.machine = (kern_machine){.struct_size = sizeof cpu.machine,
                               .l1d_bytes = or_typical(info->l1d_bytes, 32 << 10),
                               .l1d_ways = or_typical(info->l1d_ways, 8),
                               .l2_bytes = or_typical(info->l2_bytes, 512 << 10),
                               .l2_ways = or_typical(info->l2_ways, 8),
                               .l3_bytes = info->l3_bytes,
                               .vendor = cpu.identity.vendor,
                               .family = cpu.identity.family,
                               .traits = traits_of(&cpu.identity, microarchitecture)};
  info->in_order = cpu.machine.traits & KERN_TRAIT_IN_ORDER;
  /* Virtual machines give different chips one name, so the name alone is not enough. */
  snprintf(cpu_id, sizeof cpu_id, "%s/%x/%" PRIx64, cpu_name, microarchitecture,
           info->features & ID_FEATURES);
  for (char *c = cpu_id; *c; c++)
    if (*c <= ' ' || *c > '~' || *c == '#') *c = '_';
  is_described = true;
}

const cpu_description *cpu_describe(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (is_described) return &cpu;
  /* cpuinfo tries only once in a process, so it must not be asked while it would fail. */
  if (!has_headroom(0)) {
    set_error("out of memory or file descriptors for inspecting the CPU");
    return NULL;
  }
  forks_hold();
  pthread_once(&once, describe);
  forks_release();
  return &cpu;
}

const kern_cpu_info *kern_cpu(void) {
  static _Thread_local kern_cpu_info meanwhile;
  if (cpu_describe()) return &cpu.info;
  meanwhile = (kern_cpu_info){"unknown", "unknown", cpu_identify().features, .usable_cores = 1};
  return &meanwhile;
}

/* An id is NAME/MICROARCHITECTURE/FEATURES. The middle is left out of the comparison: a newer cpuinfo knows
 * more cores, and so gives this one another number. */
bool cpu_has_id(const char *id) {
  const char *own_features = strrchr(cpu_id, '/');
  const size_t name_length =
      (size_t)((char *)memrchr(cpu_id, '/', (size_t)(own_features - cpu_id)) - cpu_id) + 1;
  const char *features = strncmp(id, cpu_id, name_length) == 0 ? strchr(id + name_length, '/') : NULL;
  return features && ((strtoull(features + 1, NULL, 16) ^ cpu.info.features) & ID_FEATURES) == 0;
}
