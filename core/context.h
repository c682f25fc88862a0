/* A context: a dispatch table and threads, shared by counting references. */
#pragma once

#include "dispatch.h"
#include "error.h"
#include "threads.h"

struct kern_context {
  threads threads;
  dispatch table;
  atomic_size_t references;
};

extern __attribute__((visibility("hidden"))) _Atomic(kern_context *) default_context;
kern_status context_make_default(void);

/* Replaces NULL with the default context. */
static inline kern_status context_resolve(kern_context **ctx) {
  if (*ctx) return KERN_OK;
  if (default_context == NULL) TRY(context_make_default());
  *ctx = default_context;
  return KERN_OK;
}
