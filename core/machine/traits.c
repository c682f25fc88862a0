#include "machine/traits.h"

#include "base/sizes.h"

/* cpuinfo's numbers. Tuning files hold them too, as part of a CPU's id. */
enum { CORTEX_A53 = 0x300353, CORTEX_A55_FIRST_REVISION = 0x300354, CORTEX_A55 = 0x300355 };

/* x86 CPUs go by their own numbers, since cpuinfo is often older than they are. The first row that fits
 * counts. Ice Lake and Emerald Rapids were measured too, and have no trait. */
static const struct {
  kern_vendor vendor;
  uint32_t family, first_model, last_model;
  unsigned arm_core;
  size_t traits;
} known[] = {
    // clang-format off
    /* Skylake servers, Cascade Lake and Cooper Lake */
    {KERN_VENDOR_INTEL, 6, 0x55, 0x55, .traits = KERN_TRAIT_SLOW_PREFETCH},
    /* Zen and Zen 2 */
    {KERN_VENDOR_AMD, 0x17, 0, 0xFF, .traits = KERN_TRAIT_FAST_L3},
    /* Zen 4 */
    {KERN_VENDOR_AMD, 0x19, 0x10, 0x1F, .traits = KERN_TRAIT_FAST_L3 | KERN_TRAIT_SPLITS_512_BITS},
    {KERN_VENDOR_AMD, 0x19, 0x60, 0xAF, .traits = KERN_TRAIT_FAST_L3 | KERN_TRAIT_SPLITS_512_BITS},
    /* Zen 3 */
    {KERN_VENDOR_AMD, 0x19, 0, 0xFF, .traits = KERN_TRAIT_FAST_L3},
    /* Zen 5 */
    {KERN_VENDOR_AMD, 0x1A, 0, 0xFF, .traits = KERN_TRAIT_FAST_L3 | KERN_TRAIT_SPARE_SHUFFLES},

    {.arm_core = CORTEX_A53, .traits = KERN_TRAIT_IN_ORDER},
    {.arm_core = CORTEX_A55_FIRST_REVISION, .traits = KERN_TRAIT_IN_ORDER},
    {.arm_core = CORTEX_A55, .traits = KERN_TRAIT_IN_ORDER},
    // clang-format on
};

size_t traits_of(const cpu_identity *cpu, unsigned arm_core) {
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (known[i].arm_core ? known[i].arm_core == arm_core
                          : known[i].vendor == cpu->vendor && known[i].family == cpu->family &&
                                known[i].first_model <= cpu->model && cpu->model <= known[i].last_model)
      return known[i].traits;
  return 0;
}
