/* Finds random problems that a kernel accepts, however few shapes that is. */
#pragma once

#include "testkit/problem.h"

typedef struct {
  const kern_kernel_info *kernel;
  rng r;
  problem known; /* a shape that it accepts; its `op` is 0 until one is found */
} shape_search;

/* False if millions of shapes were tried and it accepts none. Every hundred or so cases, one is large. */
bool shape_search_next(shape_search *s, size_t index, problem *p);
