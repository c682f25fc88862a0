/* Tests one kernel against the reference: the cases that `kern check` and the test suite share. */
#pragma once

#include "testkit/problem.h"

typedef struct {
  size_t cases;        /* that passed */
  size_t heartbeat;    /* changes before each run, so that a parent process can tell a hang */
  char current[384];   /* the case in hand, which a parent process can read after a crash */
  char complaint[768]; /* empty unless it failed */
} check_result;

/* Runs an allocated problem and compares its output, for floats in the order that the kernel declares. */
bool check_instance(const instance *i, char *complaint, size_t capacity);

typedef struct {
  kern_context_options options;
  uint64_t seed;
  size_t cases;
  const problem *only; /* this one, with new values each time; NULL: random ones that the kernel accepts */
} check_plan;

/* Fails if the kernel accepts no case. One that selects paths is run on warm and on cold images in turn. */
bool check_kernel(const check_plan *plan, const kern_kernel_info *kernel, check_result *result);
