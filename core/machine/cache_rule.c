#include "machine/cache_rule.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

kern_status cache_rule_create(const kern_machine *machine, const char *mode, const char *source,
                              cache_rule *rule) {
  /* Half of the last cache is left to the weights, the other layers and the other cores. */
  if (mode == NULL || strcmp(mode, "auto") == 0)
    *rule = (cache_rule){max_size(machine->l2_bytes, machine->l3_bytes / 2), "auto, by size"};
  else if (strcmp(mode, "warm") == 0)
    *rule = (cache_rule){SIZE_MAX, "warm"};
  else if (strcmp(mode, "cold") == 0)
    *rule = (cache_rule){0, "cold"};
  else
    return REFUSE("%s is \"%.64s\"; it must be one of: warm cold auto", source, mode);
  return KERN_OK;
}
