/* Threads that take a task within a microsecond while they are awake, and go to sleep soon after the last.
 *
 * pthreadpool's own workers either spin for tens of milliseconds or sleep at once, and its caller waits until
 * each has woken. So one of kern's threads, the host, makes the pool's calls. Each is a shift, in which the
 * pool's threads, the host among them, watch their mailboxes. The caller of kern never waits for a thread to
 * wake. */
#pragma once

#include <kern/kern.h>
#include <pthreadpool.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef void (*indexed_task)(void *argument, size_t index);

typedef struct {
  _Alignas(64) atomic_int state;
  indexed_task task;
  void *argument;
} mailbox;

typedef struct {
  size_t count;
  long spin_nanoseconds; /* how long a shift lasts after its last task */
  sem_t doorbell;        /* the host sleeps on it */
  atomic_bool must_stop;
  atomic_uint shift; /* odd during one. The caller starts it, and the first worker ends it */
  atomic_uint hosted_shift;
  atomic_size_t arrivals;
  mailbox mailboxes[];
} workers;

/* Without threads. Release it with free(). Returns NULL, with a message, if memory runs short. */
workers *workers_new(size_t count, long spin_nanoseconds);
/* The host's job, with a pool of `count` threads. It returns after workers_dismiss(). */
void workers_host(workers *w, pthreadpool_t pool);
void workers_dismiss(workers *w);

/* One thread at a time may call these two. */
static inline bool workers_are_awake(const workers *w) { return w->shift % 2; }
/* Calls the task for each index below `parts`, of which there is at most one more than the workers. The
 * caller does the first, and any that its worker has not started by then. */
void workers_run(workers *w, size_t parts, indexed_task task, void *argument);
