/* A model's steps, as the commands show and tune them. */
#pragma once

#include "testkit/problem.h"

#include <kern/model.h>

typedef struct {
  char text[512];
} step_text;
/* Its shapes, window and stage, as the columns of a table. */
step_text describe_step(const kern_step_info *step, size_t index, size_t stage_before);
static inline const char *step_kernel_name(const kern_step_info *step) {
  return step->kernel ? step->kernel->name : "-";
}

/* The description of a problem like each distinct convolution. Release with free(). */
problem *layers_of_model(const kern_model *model, kern_requantize_scheme scheme, size_t *count);
