/* Contexts as callers see them: with this release's operators, and with NULL for a default one. */
#pragma once

#include "base/error.h"
#include "dispatch/context.h"

extern __attribute__((visibility("hidden"))) _Atomic(kern_context *) default_context;
kern_status context_make_default(void);

/* Replaces NULL with the default context. */
static inline kern_status context_resolve(kern_context **ctx) {
  if (*ctx) return KERN_OK;
  if (default_context == NULL) TRY(context_make_default());
  *ctx = default_context;
  return KERN_OK;
}
