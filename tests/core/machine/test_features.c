/* The feature bits, against what Linux itself reports. */
#include "machine/features.h"
#include "support/support.h"

#include <sys/auxv.h>
#ifdef __aarch64__
#  include <asm/hwcap.h>
#endif

#define FEATURE(name) ((kern_cpu()->features & KERN_FEATURE_##name) != 0)

#ifdef __x86_64__
static bool has_flag(const char *name) {
  char *line = NULL, word[32];
  size_t size = 0;
  FILE *file = fopen("/proc/cpuinfo", "r");
  assert_non_null(file);
  while (getline(&line, &size, file) > 0 && strncmp(line, "flags", strlen("flags")) != 0) continue;
  line[strcspn(line, "\n")] = ' ';
  snprintf(word, sizeof word, " %s ", name);
  const bool has = strstr(line, word) != NULL;
  free(line);
  fclose(file);
  return has;
}
#endif

TEST(they_are_those_that_linux_reports) {
#ifdef __x86_64__
  assert_int_equal(FEATURE(SSE2), has_flag("sse2"));
  assert_int_equal(FEATURE(AVX2), has_flag("avx2"));
  assert_int_equal(FEATURE(AVXVNNI), has_flag("avx_vnni"));
  assert_int_equal(FEATURE(AVX512VNNI), has_flag("avx512_vnni"));
  assert_int_equal(FEATURE(AVX512BF16), has_flag("avx512_bf16"));
  assert_int_equal(FEATURE(AVX512FP16), has_flag("avx512_fp16"));
  assert_int_equal(FEATURE(AMX_TILE), has_flag("amx_tile"));
  assert_int_equal(FEATURE(AMX_INT8), has_flag("amx_int8"));
  assert_int_equal(FEATURE(AMX_BF16), has_flag("amx_bf16"));
#elif defined(__aarch64__) && defined(HWCAP2_SME)
  const unsigned long caps = getauxval(AT_HWCAP), caps2 = getauxval(AT_HWCAP2);
  assert_int_equal(FEATURE(FP16_ARITH), (caps & HWCAP_ASIMDHP) != 0);
  assert_int_equal(FEATURE(SVE), (caps & HWCAP_SVE) != 0);
  assert_int_equal(FEATURE(I8MM), (caps2 & HWCAP2_I8MM) != 0);
  assert_int_equal(FEATURE(NEON_BF16), (caps2 & HWCAP2_BF16) != 0);
  assert_int_equal(FEATURE(SVE2), (caps2 & HWCAP2_SVE2) != 0);
  assert_int_equal(FEATURE(SME), (caps2 & HWCAP2_SME) != 0);
#else
  skip();
#endif
}

TEST(only_amx_needs_permission_and_gets_it_where_it_exists) {
  assert_true(cpu_enable(KERN_FEATURE_AVX512F | KERN_FEATURE_SME));
#ifdef __x86_64__
  assert_int_equal(cpu_enable(KERN_FEATURE_AMX_INT8), FEATURE(AMX_TILE));
#endif
}

RUN_TESTS(CASE(they_are_those_that_linux_reports),
          CASE(only_amx_needs_permission_and_gets_it_where_it_exists))
