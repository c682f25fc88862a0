#include "cpu.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef KERN_HAVE_CPUINFO
#  include <cpuinfo.h>
#endif

static const struct {
  uint64_t bit;
  const char *name;
} feature_names[] = {
    {KERN_FEATURE_SSE2, "sse2"},
    {KERN_FEATURE_SSSE3, "ssse3"},
    {KERN_FEATURE_SSE41, "sse4.1"},
    {KERN_FEATURE_AVX, "avx"},
    {KERN_FEATURE_F16C, "f16c"},
    {KERN_FEATURE_XOP, "xop"},
    {KERN_FEATURE_FMA3, "fma3"},
    {KERN_FEATURE_AVX2, "avx2"},
    {KERN_FEATURE_AVXVNNI, "avx-vnni"},
    {KERN_FEATURE_AVX512F, "avx512f"},
    {KERN_FEATURE_AVX512BW, "avx512bw"},
    {KERN_FEATURE_AVX512DQ, "avx512dq"},
    {KERN_FEATURE_AVX512VL, "avx512vl"},
    {KERN_FEATURE_AVX512VNNI, "avx512vnni"},
    {KERN_FEATURE_VFP, "vfp"},
    {KERN_FEATURE_NEON, "neon"},
    {KERN_FEATURE_NEON_FP16, "neon-fp16"},
    {KERN_FEATURE_NEON_FMA, "neon-fma"},
    {KERN_FEATURE_NEON_V8, "neon-v8"},
    {KERN_FEATURE_FP16_ARITH, "fp16-arith"},
    {KERN_FEATURE_NEON_DOT, "neon-dot"},
    {KERN_FEATURE_I8MM, "i8mm"},
    {KERN_FEATURE_SVE, "sve"},
};
enum { FEATURE_COUNT = sizeof feature_names / sizeof feature_names[0] };

const char *kern_feature_name(uint64_t feature) {
  for (size_t i = 0; i < FEATURE_COUNT; i++)
    if (feature_names[i].bit == feature) return feature_names[i].name;
  return NULL;
}

uint64_t cpu_known_features(void) {
  uint64_t known = 0;
  for (size_t i = 0; i < FEATURE_COUNT; i++) known |= feature_names[i].bit;
  return known;
}

#define FEATURE_IF(condition, name) ((condition) ? KERN_FEATURE_##name : 0)

#if defined(__x86_64__) || defined(__i386__)
#  include <cpuid.h>

static bool cpuid_bit(unsigned leaf, unsigned subleaf, unsigned register_index, unsigned bit) {
  unsigned r[4] = {0};
  return __get_cpuid_count(leaf, subleaf, &r[0], &r[1], &r[2], &r[3]) && (r[register_index] >> bit & 1);
}

/* Both sources honour the register state that the OS has enabled. */
#  define X86_FEATURE(name, in_cpuinfo, in_compiler)                                                         \
    FEATURE_IF(have_cpuinfo ? cpuinfo_has_x86_##in_cpuinfo() : __builtin_cpu_supports(in_compiler), name)

static uint64_t detect_features(bool have_cpuinfo) {
  __builtin_cpu_init();
  const uint64_t features =
      X86_FEATURE(SSE2, sse2, "sse2") | X86_FEATURE(SSSE3, ssse3, "ssse3") |
      X86_FEATURE(SSE41, sse4_1, "sse4.1") | X86_FEATURE(AVX, avx, "avx") | X86_FEATURE(XOP, xop, "xop") |
      X86_FEATURE(FMA3, fma3, "fma") | X86_FEATURE(AVX2, avx2, "avx2") |
      X86_FEATURE(AVX512F, avx512f, "avx512f") | X86_FEATURE(AVX512BW, avx512bw, "avx512bw") |
      X86_FEATURE(AVX512DQ, avx512dq, "avx512dq") | X86_FEATURE(AVX512VL, avx512vl, "avx512vl") |
      X86_FEATURE(AVX512VNNI, avx512vnni, "avx512vnni");
  /* Older cpuinfo and compilers do not know these two. */
  return features | FEATURE_IF((features & KERN_FEATURE_AVX) && cpuid_bit(1, 0, 2, 29), F16C) |
         FEATURE_IF((features & KERN_FEATURE_AVX2) && cpuid_bit(7, 1, 0, 4), AVXVNNI);
}

#elif defined(__aarch64__) || defined(__arm__)

/* The kernel's word is there without /sys, and knows features that cpuinfo misses. The bits are those of
 * Linux's asm/hwcap.h, given as numbers because older headers lack the newer ones. */
static uint64_t detect_features(bool have_cpuinfo) {
  (void)have_cpuinfo;
  const unsigned long caps = getauxval(AT_HWCAP), caps2 = getauxval(AT_HWCAP2);
#  ifdef __aarch64__
  const bool neon = caps >> 1 & 1;
  return FEATURE_IF(caps & 1, VFP) | FEATURE_IF(neon, NEON) | FEATURE_IF(neon, NEON_FP16) |
         FEATURE_IF(neon, NEON_FMA) | FEATURE_IF(neon, NEON_V8) | FEATURE_IF(caps >> 10 & 1, FP16_ARITH) |
         FEATURE_IF(caps >> 20 & 1, NEON_DOT) | FEATURE_IF(caps >> 22 & 1, SVE) |
         FEATURE_IF(caps2 >> 13 & 1, I8MM);
#  else
  const bool neon = caps >> 12 & 1, vfpv4 = caps >> 16 & 1, crc32 = caps2 >> 4 & 1;
  return FEATURE_IF(caps >> 6 & 1, VFP) | FEATURE_IF(neon, NEON) | FEATURE_IF(neon && vfpv4, NEON_FP16) |
         FEATURE_IF(neon && vfpv4, NEON_FMA) | FEATURE_IF(neon && crc32, NEON_V8) |
         FEATURE_IF(caps >> 23 & 1, FP16_ARITH) | FEATURE_IF(caps >> 24 & 1, NEON_DOT) |
         FEATURE_IF(caps >> 27 & 1, I8MM);
#  endif
}

#else

static uint64_t detect_features(bool have_cpuinfo) {
  (void)have_cpuinfo;
  return 0;
}

#endif

static char cpu_name[64] = "unknown", cpu_id[128];
static kern_cpu_info cpu = {.name = cpu_name, .id = cpu_id};

#ifdef KERN_HAVE_CPUINFO
static size_t cache_bytes(const struct cpuinfo_cache *cache) { return cache ? cache->size : 0; }

static bool read_cpuinfo(unsigned *microarchitecture) {
  /* Without these files cpuinfo prints errors and fails, and then its getters abort. */
  if (access("/sys/devices/system/cpu/possible", R_OK) != 0 ||
      access("/sys/devices/system/cpu/present", R_OK) != 0 || access("/proc/cpuinfo", R_OK) != 0 ||
      !cpuinfo_initialize())
    return false;
  const struct cpuinfo_package *package = cpuinfo_get_package(0);
  if (package && package->name[0]) snprintf(cpu_name, sizeof cpu_name, "%s", package->name);
  const struct cpuinfo_core *core = cpuinfo_get_core(0); /* the fastest kind, where there are several */
  if (core) {
    *microarchitecture = core->uarch;
    cpu.frequency_hz = core->frequency;
    cpu.in_order = core->uarch == cpuinfo_uarch_cortex_a53 || core->uarch == cpuinfo_uarch_cortex_a55r0 ||
                   core->uarch == cpuinfo_uarch_cortex_a55;
  }
  cpu.l1d_bytes = cache_bytes(cpuinfo_get_l1d_cache(0));
  cpu.l2_bytes = cache_bytes(cpuinfo_get_l2_cache(0));
  cpu.l3_bytes = cache_bytes(cpuinfo_get_l3_cache(0));
  return true;
}
#endif

static void detect(void) {
  unsigned microarchitecture = 0;
#ifdef KERN_HAVE_CPUINFO
  cpu.features = detect_features(read_cpuinfo(&microarchitecture));
#else
  cpu.features = detect_features(false);
#endif
  cpu.usable_cores = cpu_usable_cores();
  /* Virtual machines give different chips one name, so the name alone is not enough. */
  snprintf(cpu_id, sizeof cpu_id, "%s/%x/%" PRIx64, cpu_name, microarchitecture, cpu.features);
  for (char *c = cpu_id; *c; c++)
    if (*c <= ' ' || *c > '~' || *c == '#') *c = '_';
}

const kern_cpu_info *kern_cpu(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect);
  return &cpu;
}
