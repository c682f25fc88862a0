/* Checks a kernel in a child process, so that a crash, a hang or an overrun stack costs only that kernel. */
#pragma once

#include "testkit/kernel_check.h"

typedef struct {
  const char *verdict; /* "ok", "FAILED", "CRASHED" or "HUNG" */
  bool is_right;
  check_result result; /* its complaint is set unless it is right */
} isolated_result;

/* A kernel has hung if one case takes longer than `timeout` seconds. */
isolated_result check_in_child(const check_plan *plan, const kern_kernel_info *kernel, double timeout);
