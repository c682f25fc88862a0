/* Reads tuning files; docs/tuning.md gives the format. */
#pragma once

#include "dispatch/operator_info.h"

typedef struct {
  kern_shape key; /* only the fields that the file gives */
  const char *kernel;
} tuning_entry;

typedef struct {
  char *text; /* the strings point into it */
  const char *cpu;
  tuning_entry *entries;
  size_t count;
  size_t skipped;              /* entries for operators that this release does not tune */
  const char *skipped_example; /* the name of one */
} tuning;

/* On failure too, `t` must be released. */
kern_status tuning_read(const char *path, const operator_info *operators, tuning *t);
void tuning_release(tuning *t);

/* The name of the kernel tuned for this shape, or NULL. */
const char *tuning_lookup(const tuning *t, const kern_shape *shape);
