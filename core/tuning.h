/* Reads tuning files; docs/tuning.md gives the format. */
#pragma once

#include <kern/plugin.h>

typedef struct {
  kern_shape key; /* only the fields that the file gives */
  const char *kernel;
} tuning_entry;

typedef struct {
  char *text; /* the strings point into it */
  const char *cpu;
  tuning_entry *entries;
  size_t count;
} tuning;

/* On failure too, `t` must be released. */
kern_status tuning_read(const char *path, tuning *t);
void tuning_release(tuning *t);

/* The name of the kernel tuned for this shape, or NULL. */
const char *tuning_lookup(const tuning *t, const kern_shape *shape);
