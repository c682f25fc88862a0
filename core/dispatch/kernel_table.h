/* The table of a context's kernels, and the choice among them for a shape. */
#pragma once

#include "dispatch/plugin_entry.h"
#include "dispatch/search.h"
#include "dispatch/tuning.h"

typedef struct {
  kern_kernel code;
  const kern_kernel *source; /* the plugin's own struct, by which a kern_path names it */
  kern_kernel_info info;
  char name[sizeof((plugin *)0)->name + MAX_KERNEL_NAME];
} table_kernel;

static inline bool has_own_order(const table_kernel *kernel) {
  return (kernel->code.flags & KERN_KERNEL_OWN_ORDER) && kernel->code.op == KERN_OPERATOR_PRODUCT;
}

typedef struct {
  const operator_info *operators;
  const kern_machine *machine;
  table_kernel *kernels; /* highest priority first */
  size_t kernel_count;
  plugin *plugins;
  const table_kernel *preferred;
  tuning tuning;
  char tuning_report[768];
} kernel_table;

typedef struct {
  const table_kernel *kernel;
  const char *reason; /* a constant sentence */
} kernel_choice;

/* For a table that has its operators, machine and loaded plugins. On failure too, it must be released. */
kern_status kernel_table_fill(kernel_table *table, const char *preferred_kernel, const char *tuning_file);
void kernel_table_release(kernel_table *table);

/* The scalar kernels take every shape, so only for WINOGRAD can the kernel be NULL. */
kernel_choice choose_kernel(const kernel_table *table, const kern_shape *shape);
/* The same, without regard to the preferred kernel or the tuning file. */
kernel_choice choose_by_rule(const kernel_table *table, const kern_shape *shape);
/* NULL if there is none of that name, or if it does not take the shape. */
const table_kernel *named_kernel_for(const kernel_table *table, const kern_shape *shape, const char *name);
kern_status choose_named_kernel(const kernel_table *table, const kern_shape *shape, const char *name,
                                kernel_choice *chosen);
/* The first kernel that takes the shape and rounds as `model` does, or else the default. */
kernel_choice choose_kernel_like(const kernel_table *table, const kern_shape *shape,
                                 const table_kernel *model);

/* NULL if it is not in the table. */
const table_kernel *kernel_from_source(const kernel_table *table, const kern_kernel *source);
