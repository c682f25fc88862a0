/* Splits large work over a pool, and keeps small work on the caller's thread. */
#pragma once

#include "machine/pool.h"

typedef struct {
  size_t count;
  uint64_t min_task_work; /* less than this does not repay starting a task; huge with one thread */
  kern_parallel_for callback;
  void *callback_pool;
  worker_pool pool;         /* without a callback */
  unsigned fork_generation; /* in which the pool was made */
  atomic_bool busy;
  /* These belong to the caller that set `busy`. */
  uint64_t work_to_wake, recent_work;
  long recent_tick;
} threads;

/* Work counts bytes that are streamed from L2, and f32 multiply-adds. A fast core does about 64 of either
 * in a nanosecond. */
static inline bool threads_worthwhile(const threads *t, uint64_t work) {
  return work / 2 >= t->min_task_work;
}
/* The product, saturated. */
static inline uint64_t work_of(uint64_t outputs, uint64_t each) {
  uint64_t work = 0;
  return __builtin_mul_overflow(outputs, each, &work) ? UINT64_MAX : work;
}

/* Does the items from `begin` up to `end`, of which there is at least one. */
typedef void (*range_task)(void *job, size_t begin, size_t end);

/* The caller holds forks. */
kern_status threads_start(threads *t, const kern_context_options *options);
void threads_stop(threads *t);
/* A task may be called many times on a thread. It is efficient on a multiple of `grain` items. */
void threads_split(threads *t, uint64_t work, size_t items, size_t grain, range_task task, void *job);
