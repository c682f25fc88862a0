#include "machine/workers.h"

#include "base/memory.h"
#include "machine/waiting.h"

#include <time.h>

enum { EMPTY, POSTED, TAKEN };

workers *workers_new(size_t count, long spin_nanoseconds) {
  workers *w = allocate(1, sizeof *w + count * sizeof *w->mailboxes, "the threads");
  if (w == NULL) return NULL;
  w->count = count;
  w->spin_nanoseconds = spin_nanoseconds;
  sem_init(&w->doorbell, 0, 0);
  return w;
}

/* The task of worker i has the index i + 1. */
static bool do_posted_task(workers *w, size_t worker) {
  mailbox *m = &w->mailboxes[worker];
  int expected = POSTED;
  if (m->state != POSTED || !atomic_compare_exchange_strong(&m->state, &expected, TAKEN)) return false;
  m->task(m->argument, worker + 1);
  m->state = EMPTY;
  return true;
}

/* Unlike the wall clock, this never reads the time-stamp counter, which a sandbox may have made fatal. */
static int64_t nanoseconds_used(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

static bool does_task_soon(workers *w, size_t worker) {
  for (size_t polls = 0; polls < POLLS_BEFORE_YIELDING; polls++) {
    if (do_posted_task(w, worker)) return true;
    pause_briefly();
  }
  return false;
}

/* Every call has a task for the first worker, so that one knows how long the shift has been idle. */
static void work_a_shift(void *argument, size_t unused) {
  (void)unused;
  workers *w = argument;
  const size_t worker = w->arrivals++;
  const unsigned shift = w->hosted_shift;
  for (int64_t deadline = 0; w->shift == shift;) {
    if (does_task_soon(w, worker)) {
      deadline = 0;
      continue;
    }
    if (worker == 0) {
      const int64_t now = nanoseconds_used();
      if (deadline == 0) deadline = now + w->spin_nanoseconds;
      if (now >= deadline || w->must_stop) w->shift = shift + 1;
    }
    sched_yield();
  }
  do_posted_task(w, worker); /* whose caller saw the shift before it ended, and so starts no other */
}

static void do_nothing(void *argument, size_t index) { (void)argument, (void)index; }

void workers_host(workers *w, pthreadpool_t pool) {
  /* A new pool's threads spin until its first call. */
  pthreadpool_parallelize_1d(pool, do_nothing, NULL, w->count, PTHREADPOOL_FLAG_YIELD_WORKERS);
  for (;;) {
    if (sem_wait(&w->doorbell) != 0) continue;
    if (w->must_stop) return;
    w->arrivals = 0;
    w->hosted_shift = w->shift;
    pthreadpool_parallelize_1d(pool, work_a_shift, w, w->count, PTHREADPOOL_FLAG_YIELD_WORKERS);
  }
}

void workers_dismiss(workers *w) {
  w->must_stop = true;
  sem_post(&w->doorbell);
}

void workers_run(workers *w, size_t parts, indexed_task task, void *argument) {
  for (mailbox *m = w->mailboxes; m < w->mailboxes + parts - 1; m++) {
    m->task = task;
    m->argument = argument;
    m->state = POSTED;
  }
  if (!workers_are_awake(w)) {
    w->shift++;
    sem_post(&w->doorbell);
  }
  task(argument, 0);
  for (size_t worker = 0; worker < parts - 1; worker++) do_posted_task(w, worker);
  for (size_t worker = 0; worker < parts - 1; worker++)
    for (size_t polls = 0; w->mailboxes[worker].state != EMPTY; polls++) wait_after_poll(polls);
}
