/* The table of kernels, and the choice among them. */
#pragma once

#include "loader.h"
#include "plugin_entry.h"
#include "tuning.h"

enum { WINDOW_SHIFTS = 32 };

typedef struct {
  kern_kernel code;
  kern_kernel_info info;
  char name[sizeof((plugin *)0)->name + MAX_KERNEL_NAME];
} table_kernel;

typedef struct {
  /* Operators that have no creation step are resolved ahead, so that a call costs one load. */
  const table_kernel *rmax, *window[WINDOW_SHIFTS];
  plugin *plugins;
  table_kernel *kernels; /* highest priority first */
  size_t kernel_count;
  const table_kernel *preferred;
  tuning tuning;
  char tuning_report[512];
} dispatch;

/* `options` has the environment filled in. On failure too, the table must be released. */
kern_status dispatch_fill(dispatch *table, const kern_context_options *options, const char *isa_source);
void dispatch_release(dispatch *table);

/* The kernel called `forced`, or if that is NULL the best for the shape. */
kern_status dispatch_choose(const dispatch *table, const kern_shape *shape, const char *forced,
                            const table_kernel **chosen);
