/* Times contenders in turn, again and again, and keeps each one's best. */
#pragma once

#include "testkit/problem.h"

enum { MAX_CONTENDERS = 96 };

typedef struct {
  const char *name;
  void (*run)(void *state);
  void (*destroy)(void *state);             /* or NULL */
  void (*convert_output)(const problem *p); /* NULL, or puts what it wrote in the form that is checked */
  void *state;
  double seconds, cpu_seconds; /* of one call */
  size_t iterations;           /* in one sample */
} contender;

typedef struct {
  double min_time;        /* for each contender */
  bool cold;              /* evict the caches before every call */
  const problem *evicted; /* or just this problem's tensors, which is much quicker */
  bool settle;            /* wait between contenders, until the last one's workers stop spinning */
  const char *label;
} timing;

double seconds_now(void);
void measure(contender *contenders, size_t count, const timing *how);
/* False where the CPU has no such mode. */
bool flush_denormals(void);
