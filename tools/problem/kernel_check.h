/* Tests one kernel against the reference: the cases that `kern check` and the test suite share. */
#pragma once

#include "problem.h"

typedef struct {
  size_t cases;        /* that passed */
  char current[384];   /* the case in hand, which a parent process can read after a crash */
  char complaint[768]; /* empty unless it failed */
} check_result;

/* Runs an allocated problem and compares its output, for floats in the order that the kernel declares. */
bool check_instance(const instance *i, char *complaint, size_t capacity);

/* Runs `cases` problems that the kernel accepts, in a context made from `options`. Fails if it accepts none.
 */
bool check_kernel(kern_context_options options, const kern_kernel_info *kernel, uint64_t seed, size_t cases,
                  check_result *result);
