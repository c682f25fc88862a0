/* A problem as benchmarks and tuning run it: its data, and how much work it is. */
#pragma once

#include "cli/settings.h"
#include "testkit/problem.h"

enum { MAX_PROBLEMS = 96 };

/* Descriptions only, without data. */
typedef struct {
  problem items[MAX_PROBLEMS];
  size_t count;
} problem_list;

/* Allocates and fills. */
void prepare_problem(const settings *s, problem *p);

typedef struct {
  char name[96];
  double items, bytes, multiply_adds;
} workload;
/* Of a prepared problem. */
workload workload_of(const problem *p);
