#include "machine/pool.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, RELEASE_POLLS = 1000 };

typedef struct {
  pthread_t thread;
  pthread_mutex_t *gate;
  long id;
} trial_thread;

static void *wait_at_gate(void *argument) {
  trial_thread *t = argument;
  t->id = syscall(SYS_gettid);
  pthread_mutex_lock(t->gate);
  pthread_mutex_unlock(t->gate);
  return NULL;
}

/* A joined thread counts against the process limit for a moment longer, until Linux has released it. */
static void join_fully(const trial_thread *t) {
  pthread_join(t->thread, NULL);
  for (int i = 0; i < RELEASE_POLLS && syscall(SYS_tgkill, getpid(), t->id, 0) == 0; i++) usleep(20);
}

static kern_status check_threads_can_start(size_t count) {
  trial_thread *trials = allocate(count, sizeof *trials, "the list of threads");
  if (trials == NULL) return KERN_ERROR_MEMORY;
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&gate);
  size_t started = 0;
  for (; started < count; started++) {
    trials[started].gate = &gate;
    if (pthread_create(&trials[started].thread, NULL, wait_at_gate, &trials[started]) != 0) break;
  }
  pthread_mutex_unlock(&gate);
  for (size_t i = 0; i < started; i++) join_fully(&trials[i]);
  free(trials);
  if (started == count) return KERN_OK;
  return FAIL(KERN_ERROR_MEMORY, "threads is %zu; the system has the memory or process slots for only %zu",
              count + 1, started + 1); /* with the caller's */
}

/* Another process can still take a slot after the trial. So it is the host that calls pthreadpool_create, and
 * it is abandoned if it gets stuck there. Whichever of the two threads is last with this frees it. */
typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t finished;
  workers *workers;
  bool is_finished, has_pool, is_abandoned;
} creation;

static void *be_host(void *argument) {
  creation *c = argument;
  workers *w = c->workers;
  pthreadpool_t pool = pthreadpool_create(w->count);
  pthread_mutex_lock(&c->lock);
  const bool is_abandoned = c->is_abandoned;
  c->is_finished = true;
  c->has_pool = pool != NULL;
  pthread_cond_signal(&c->finished);
  pthread_mutex_unlock(&c->lock);
  if (pool && !is_abandoned) workers_host(w, pool);
  pthreadpool_destroy(pool);
  if (is_abandoned) free(w), free(c);
  return NULL;
}

static bool finishes_in_time(creation *c) {
  struct timespec deadline;
  /* The fine clock reads the time-stamp counter, which a sandbox may have made fatal. */
  clock_gettime(CLOCK_MONOTONIC_COARSE, &deadline);
  deadline.tv_sec +=
      PATIENCE_SECONDS + (time_t)c->workers->count / 8; /* new workers spin, and delay each other */
  pthread_mutex_lock(&c->lock);
  while (!c->is_finished && !c->is_abandoned)
    c->is_abandoned =
        pthread_cond_timedwait(&c->finished, &c->lock, &deadline) == ETIMEDOUT && !c->is_finished;
  const bool is_finished = c->is_finished;
  pthread_mutex_unlock(&c->lock);
  return is_finished;
}

static kern_status start_watched(size_t count, long spin_nanoseconds, worker_pool *pool) {
  creation *c = allocate(1, sizeof *c, "starting the threads");
  workers *w = c ? workers_new(count, spin_nanoseconds) : NULL;
  if (w == NULL) return free(c), KERN_ERROR_MEMORY;
  pthread_condattr_t steady;
  pthread_condattr_init(&steady);
  pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
  pthread_cond_init(&c->finished, &steady);
  pthread_mutex_init(&c->lock, NULL);
  c->workers = w;
  const bool started = pthread_create(&pool->host, NULL, be_host, c) == 0;
  if (started && !finishes_in_time(c)) {
    pthread_detach(pool->host);
  } else {
    const bool has_pool = c->has_pool;
    free(c);
    if (has_pool) return pool->workers = w, KERN_OK;
    if (started) pthread_join(pool->host, NULL);
    free(w);
  }
  return FAIL(KERN_ERROR_MEMORY, "threads is %zu; memory or process slots ran out while they started",
              count + 1);
}

kern_status pool_start(size_t worker_count, long spin_nanoseconds, worker_pool *pool) {
  static pthread_mutex_t one_at_a_time =
      PTHREAD_MUTEX_INITIALIZER; /* or two trials would count the same slots */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  sigset_t blocked, previous; /* new threads inherit the mask */
  sigfillset(&blocked);
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
  pthread_mutex_lock(&one_at_a_time);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  kern_status status = check_threads_can_start(worker_count);
  if (status == KERN_OK) status = start_watched(worker_count, spin_nanoseconds, pool);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_mutex_unlock(&one_at_a_time);
  return status;
}

void pool_stop(worker_pool *pool) {
  workers_dismiss(pool->workers);
  pthread_join(pool->host, NULL);
  free(pool->workers);
}
