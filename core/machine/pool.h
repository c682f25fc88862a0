/* Starts a pthreadpool safely. pthreadpool_create does not check that its workers started, and waits for ever
 * for one that did not. */
#pragma once

#include <kern/kern.h>
#include <pthreadpool.h>

/* The caller holds forks. The workers leave the application's signals to its own threads. */
kern_status pool_create(size_t threads, pthreadpool_t *pool);

/* Whether workers stay awake for milliseconds after a call. Those of the original pthreadpool do. Google's
 * fork, which has the same soname, sends them to sleep almost at once. */
bool pool_workers_spin(void);
