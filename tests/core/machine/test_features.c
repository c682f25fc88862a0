/* The feature bits, against the compiler's own detection and Linux's headers. */
#include "machine/features.h"
#include "support/support.h"

#include <sys/auxv.h>
#ifdef __aarch64__
#  include <asm/hwcap.h>
#endif

#define FEATURE(name) ((kern_cpu()->features & KERN_FEATURE_##name) != 0)

TEST(they_are_those_that_others_find) {
#if defined(__x86_64__) && __GNUC__ >= 12
  assert_int_equal(FEATURE(AVX2), __builtin_cpu_supports("avx2") != 0);
  assert_int_equal(FEATURE(AVXVNNI), __builtin_cpu_supports("avxvnni") != 0);
  assert_int_equal(FEATURE(AVX512VNNI), __builtin_cpu_supports("avx512vnni") != 0);
  assert_int_equal(FEATURE(AVX512BF16), __builtin_cpu_supports("avx512bf16") != 0);
  assert_int_equal(FEATURE(AVX512FP16), __builtin_cpu_supports("avx512fp16") != 0);
  assert_int_equal(FEATURE(AMX_TILE), __builtin_cpu_supports("amx-tile") != 0);
  assert_int_equal(FEATURE(AMX_INT8), __builtin_cpu_supports("amx-int8") != 0);
  assert_int_equal(FEATURE(AMX_BF16), __builtin_cpu_supports("amx-bf16") != 0);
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

RUN_TESTS(CASE(they_are_those_that_others_find), CASE(only_amx_needs_permission_and_gets_it_where_it_exists))
