/* Starts and stops the workers' threads. pthreadpool_create() never returns if one of its threads fails to
 * start, so that is guarded against. The threads block every signal that is not a fault of their own. */
#pragma once

#include "machine/workers.h"

#include <pthread.h>

typedef struct {
  workers *workers;
  pthread_t host;
} worker_pool;

/* The caller holds forks. */
kern_status pool_start(size_t worker_count, long spin_nanoseconds, worker_pool *pool);
void pool_stop(worker_pool *pool);
