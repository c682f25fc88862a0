/* A context: a table of kernels and some threads, shared by counting references. */
#pragma once

#include "dispatch/kernel_table.h"
#include "machine/cache_rule.h"
#include "machine/threads.h"

enum { WINDOW_SHIFTS = 32 };

struct kern_context {
  threads threads;
  /* Operators that have no creation step are chosen ahead, so that a call costs one load. */
  const table_kernel *rmax, *window[WINDOW_SHIFTS];
  kernel_table table;
  cache_rule cache;
  atomic_size_t references;
  char warning[544];
};

kern_status context_create(const operator_info *operators, const kern_context_options *options,
                           kern_context **ctx);
