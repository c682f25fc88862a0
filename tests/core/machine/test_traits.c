/* The table of microarchitectures. The numbers are those of /proc/cpuinfo, and of cpuinfo's header. */
#include "machine/traits.h"
#include "support/support.h"

#if __has_include(<cpuinfo.h>)
#  include <cpuinfo.h>
#endif

static size_t on_x86(kern_vendor vendor, uint32_t family, uint32_t model) {
  return traits_of(&(cpu_identity){0, vendor, family, model}, 0);
}

TEST(x86_cpus_are_told_by_family_and_model) {
  assert_int_equal(on_x86(KERN_VENDOR_INTEL, 6, 85), KERN_TRAIT_SLOW_PREFETCH);
  assert_int_equal(on_x86(KERN_VENDOR_INTEL, 6, 207), 0);
  assert_int_equal(on_x86(KERN_VENDOR_AMD, 25, 1), KERN_TRAIT_FAST_L3);
  assert_int_equal(on_x86(KERN_VENDOR_AMD, 25, 17), KERN_TRAIT_FAST_L3 | KERN_TRAIT_SPLITS_512_BITS);
  assert_int_equal(on_x86(KERN_VENDOR_AMD, 26, 2), KERN_TRAIT_FAST_L3 | KERN_TRAIT_SPARE_SHUFFLES);
  assert_int_equal(on_x86(KERN_VENDOR_OTHER, 6, 85), 0);
  assert_int_equal(on_x86(KERN_VENDOR_OTHER, 0, 0), 0);
}

TEST(arm_cores_are_told_by_cpuinfo) {
#ifdef CPUINFO_H
  static const cpu_identity arm = {0};
  assert_int_equal(traits_of(&arm, cpuinfo_uarch_cortex_a53), KERN_TRAIT_IN_ORDER);
  assert_int_equal(traits_of(&arm, cpuinfo_uarch_cortex_a55r0), KERN_TRAIT_IN_ORDER);
  assert_int_equal(traits_of(&arm, cpuinfo_uarch_cortex_a55), KERN_TRAIT_IN_ORDER);
  assert_int_equal(traits_of(&arm, cpuinfo_uarch_cortex_a76), 0);
#else
  skip();
#endif
}

RUN_TESTS(CASE(x86_cpus_are_told_by_family_and_model), CASE(arm_cores_are_told_by_cpuinfo))
