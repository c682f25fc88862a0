/* What every created operator holds: a context, a shape, a kernel, and constants in the kernel's form. */
#pragma once

#include "operators/contexts.h"

typedef struct {
  kern_context *ctx;
  const table_kernel *kernel;
  const char *reason; /* for the choice of kernel */
  kern_shape shape;
  void *constants;
} binding;

/* Makes a zeroed operator of `size` bytes that starts with a binding. `constants` may have a NULL bias. */
kern_status binding_create(size_t size, kern_context *ctx, const kern_shape *shape, const char *forced_kernel,
                           kern_constants constants, binding **made);
/* Packs constants for a kernel. Release with free(). NULL, with the error set, if memory is short. */
void *prepare_constants(const kern_kernel *kernel, const kern_shape *shape, kern_constants constants);
void binding_destroy(binding *bound);
