#include "machine/features.h"

#include "base/sizes.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    {KERN_FEATURE_AVX512BF16, "avx512bf16"},
    {KERN_FEATURE_AVX512FP16, "avx512fp16"},
    {KERN_FEATURE_AMX_TILE, "amx-tile"},
    {KERN_FEATURE_AMX_INT8, "amx-int8"},
    {KERN_FEATURE_AMX_BF16, "amx-bf16"},
    {KERN_FEATURE_AMX_FP16, "amx-fp16"},
    {KERN_FEATURE_VFP, "vfp"},
    {KERN_FEATURE_NEON, "neon"},
    {KERN_FEATURE_NEON_FP16, "neon-fp16"},
    {KERN_FEATURE_NEON_FMA, "neon-fma"},
    {KERN_FEATURE_NEON_V8, "neon-v8"},
    {KERN_FEATURE_FP16_ARITH, "fp16-arith"},
    {KERN_FEATURE_NEON_DOT, "neon-dot"},
    {KERN_FEATURE_I8MM, "i8mm"},
    {KERN_FEATURE_SVE, "sve"},
    {KERN_FEATURE_NEON_BF16, "neon-bf16"},
    {KERN_FEATURE_SVE2, "sve2"},
    {KERN_FEATURE_SME, "sme"},
    {KERN_FEATURE_SME2, "sme2"},
};

const char *kern_feature_name(uint64_t feature) {
  for (size_t i = 0; i < COUNT_OF(feature_names); i++)
    if (feature_names[i].bit == feature) return feature_names[i].name;
  return NULL;
}

uint64_t cpu_known_features(void) {
  uint64_t known = 0;
  for (size_t i = 0; i < COUNT_OF(feature_names); i++) known |= feature_names[i].bit;
  return known;
}

/* Linux traps the first use of AMX's tiles unless the process has asked for them. That makes its signal
 * frames larger, so kern asks only for a plugin that needs them. */
bool cpu_enable(uint64_t features) {
#ifdef __x86_64__
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  if (features &
      (KERN_FEATURE_AMX_TILE | KERN_FEATURE_AMX_INT8 | KERN_FEATURE_AMX_BF16 | KERN_FEATURE_AMX_FP16))
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#endif
  return (void)features, true;
}

#define FEATURE_IF(condition, name) ((condition) ? KERN_FEATURE_##name : 0)

#if defined(__x86_64__) || defined(__i386__)
#  include <cpuid.h>

typedef struct {
  unsigned eax, ebx, ecx, edx;
} cpuid_result;

/* All zero for a leaf that the CPU lacks. */
static cpuid_result cpuid(unsigned leaf, unsigned subleaf) {
  cpuid_result r = {0};
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

/* An extension is usable only if the operating system saves its registers, which XCR0 tells. */
static uint64_t read_features(cpuid_result basic) {
  enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6, TILE_STATE = 0x60000 };
  unsigned saved = 0, high = 0;
  if (basic.ecx >> 27 & 1) __asm__ volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
  const cpuid_result extended = cpuid(7, 0), further = extended.eax >= 1 ? cpuid(7, 1) : (cpuid_result){0};
  const bool avx = (saved & YMM_STATE) == YMM_STATE && basic.ecx >> 28 & 1,
             avx2 = avx && extended.ebx >> 5 & 1;
  const bool avx512 = avx && (saved & ZMM_STATE) == ZMM_STATE && extended.ebx >> 16 & 1;
  const bool amx = sizeof(void *) == 8 && (saved & TILE_STATE) == TILE_STATE && extended.edx >> 24 & 1;
  return FEATURE_IF(basic.edx >> 26 & 1, SSE2) | FEATURE_IF(basic.ecx >> 9 & 1, SSSE3) |
         FEATURE_IF(basic.ecx >> 19 & 1, SSE41) | FEATURE_IF(avx, AVX) |
         FEATURE_IF(avx && basic.ecx >> 29 & 1, F16C) | FEATURE_IF(avx && basic.ecx >> 12 & 1, FMA3) |
         FEATURE_IF(avx && cpuid(0x80000001, 0).ecx >> 11 & 1, XOP) | FEATURE_IF(avx2, AVX2) |
         FEATURE_IF(avx2 && further.eax >> 4 & 1, AVXVNNI) | FEATURE_IF(avx512, AVX512F) |
         FEATURE_IF(avx512 && extended.ebx >> 17 & 1, AVX512DQ) |
         FEATURE_IF(avx512 && extended.ebx >> 30 & 1, AVX512BW) |
         FEATURE_IF(avx512 && extended.ebx >> 31 & 1, AVX512VL) |
         FEATURE_IF(avx512 && extended.ecx >> 11 & 1, AVX512VNNI) |
         FEATURE_IF(avx512 && further.eax >> 5 & 1, AVX512BF16) |
         FEATURE_IF(avx512 && extended.edx >> 23 & 1, AVX512FP16) | FEATURE_IF(amx, AMX_TILE) |
         FEATURE_IF(amx && extended.edx >> 25 & 1, AMX_INT8) |
         FEATURE_IF(amx && extended.edx >> 22 & 1, AMX_BF16) |
         FEATURE_IF(amx && further.eax >> 21 & 1, AMX_FP16);
}

cpu_identity cpu_identify(void) {
  const cpuid_result basic = cpuid(1, 0);
  const unsigned maker = cpuid(0, 0).ebx;
  return (cpu_identity){.features = read_features(basic),
                        .vendor = maker == signature_INTEL_ebx ? KERN_VENDOR_INTEL
                                  : maker == signature_AMD_ebx ? KERN_VENDOR_AMD
                                                               : KERN_VENDOR_OTHER,
                        .family = (basic.eax >> 8 & 0xF) + (basic.eax >> 20 & 0xFF),
                        .model = (basic.eax >> 4 & 0xF) | (basic.eax >> 12 & 0xF0)};
}

#elif defined(__aarch64__) || defined(__arm__)

/* Linux passes these bits to every process, even where /sys is not mounted. They are those of asm/hwcap.h,
 * given as numbers because older headers lack the newer ones. */
static uint64_t read_features(void) {
  const unsigned long caps = getauxval(AT_HWCAP), caps2 = getauxval(AT_HWCAP2);
#  ifdef __aarch64__
  const bool neon = caps >> 1 & 1;
  return FEATURE_IF(caps & 1, VFP) | FEATURE_IF(neon, NEON) | FEATURE_IF(neon, NEON_FP16) |
         FEATURE_IF(neon, NEON_FMA) | FEATURE_IF(neon, NEON_V8) | FEATURE_IF(caps >> 10 & 1, FP16_ARITH) |
         FEATURE_IF(caps >> 20 & 1, NEON_DOT) | FEATURE_IF(caps >> 22 & 1, SVE) |
         FEATURE_IF(caps2 >> 13 & 1, I8MM) | FEATURE_IF(caps2 >> 14 & 1, NEON_BF16) |
         FEATURE_IF(caps2 >> 1 & 1, SVE2) | FEATURE_IF(caps2 >> 23 & 1, SME) |
         FEATURE_IF(caps2 >> 37 & 1, SME2);
#  else
  const bool neon = caps >> 12 & 1, vfpv4 = caps >> 16 & 1, crc32 = caps2 >> 4 & 1;
  return FEATURE_IF(caps >> 6 & 1, VFP) | FEATURE_IF(neon, NEON) | FEATURE_IF(neon && vfpv4, NEON_FP16) |
         FEATURE_IF(neon && vfpv4, NEON_FMA) | FEATURE_IF(neon && crc32, NEON_V8) |
         FEATURE_IF(caps >> 23 & 1, FP16_ARITH) | FEATURE_IF(caps >> 24 & 1, NEON_DOT) |
         FEATURE_IF(caps >> 26 & 1, NEON_BF16) | FEATURE_IF(caps >> 27 & 1, I8MM);
#  endif
}

cpu_identity cpu_identify(void) { return (cpu_identity){.features = read_features()}; }

#else

cpu_identity cpu_identify(void) { return (cpu_identity){0}; }

#endif
