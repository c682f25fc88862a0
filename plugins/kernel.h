/* What every kernel's declaration needs. A kernel's file is compiled once for each plugin that lists it. */
#pragma once

#include <kern/plugin.h>
#include <stdatomic.h>

/* Within a plugin, the narrower a kernel's shapes, the higher it ranks. Paths are reached through a selecting
 * kernel. They rank below even the scalar kernels, so that they are never a default by themselves. */
enum {
  RANK_PATH = -PLUGIN_LEVEL - 1,
  RANK_GENERAL = 0,
  RANK_ALTERNATIVE = 10,
  RANK_TUNED = 20,
  RANK_SPECIAL = 30
};

#define F32_TYPE KERN_TYPE_BIT(KERN_TYPE_F32)

/* Starts the initializer of a kern_kernel. */
#define KERNEL(label, operator, rank)                                                                        \
  .struct_size = sizeof(kern_kernel), .name = (label), .op = KERN_OPERATOR_##operator,                       \
  .priority = PLUGIN_LEVEL +(rank)

extern const kern_machine *_Atomic attached_machine;
static inline const kern_machine *this_machine(void) {
  return atomic_load_explicit(&attached_machine, memory_order_acquire);
}

/* For structs that assembly reads. */
#define LIES_AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)
