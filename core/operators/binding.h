/* What every created operator holds: a context, a shape, a kernel, and constants in the kernel's form. */
#pragma once

#include "operators/contexts.h"

typedef struct {
  kern_context *ctx;
  const table_kernel *kernel;
  const char *reason; /* for the choice of kernel */
  union {
    kern_shape shape;
    kern_extended_shape extended; /* from KERN_OPERATOR_UNARY on */
  };
  void *constants;
} binding;

/* Makes a zeroed operator of `size` bytes that starts with a binding. `constants` may have a NULL bias. */
kern_status binding_create(size_t size, kern_context *ctx, const kern_shape *shape, const char *forced_kernel,
                           const kern_constants *constants, binding **made);
/* Packs constants for a kernel. Release with free(). NULL, with the error set, if memory is short. */
void *prepare_constants(const kern_kernel *kernel, const kern_shape *shape, const kern_constants *given);
void binding_destroy(binding *bound);

/* The kernel that a rule has named. One that is not in the table counts as the binding's own. */
const table_kernel *kernel_on_path(const binding *bound, kern_path path);

/* For the operators from KERN_OPERATOR_UNARY on. */
size_t binding_scratch_size(const binding *bound);
static inline kern_call binding_call(const binding *bound, size_t arguments_size, void *scratch) {
  return (kern_call){arguments_size, &bound->extended, bound->constants, scratch};
}
