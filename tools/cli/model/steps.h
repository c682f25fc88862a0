/* A model's steps, as the commands show and tune them. */
#pragma once

#include "testkit/problem.h"

#include <kern/model.h>

/* Its number, name, type, shapes and window, in columns. */
void print_step(const kern_model *model, size_t index);
static inline const char *step_kernel_name(const kern_step_info *step) {
  return step->kernel ? step->kernel->name : "-";
}

/* The description of a problem like each distinct convolution. Release with free(). */
problem *layers_of_model(const kern_model *model, kern_requantize_scheme scheme, size_t *count);
