#include "threads.h"

#include "cpu.h"
#include "validate.h"

#include <fenv.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SANITIZE_THREAD__)
#  define UNDER_TSAN
#elif defined(__has_feature)
#  if __has_feature(thread_sanitizer)
#    define UNDER_TSAN
#  endif
#endif
/* pthreadpool orders memory with futexes and fences, which ThreadSanitizer cannot see in a system library. */
#ifdef UNDER_TSAN
#  include <sanitizer/tsan_interface.h>
#  define POOL_RELEASES(address) __tsan_release(address)
#  define POOL_ACQUIRES(address) __tsan_acquire(address)
#else
#  define POOL_RELEASES(address) ((void)0)
#  define POOL_ACQUIRES(address) ((void)0)
#endif

/* Waking a sleeping worker takes tens of microseconds; a spinning one answers in about one. */
enum { MIN_WORK_SLEEPING = 8 << 20, MIN_WORK_SPINNING = 384 << 10 };

/* A pool's threads do not exist in a forked child, which must neither wait for them nor join them. */
static atomic_uint fork_generation;
static void count_fork(void) { fork_generation++; }

static bool owns_live_pool(const threads *t) {
  return t->callback == NULL && t->pool != NULL && t->fork_generation == fork_generation;
}

static void *wait_at_gate(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* pthreadpool_create waits forever for a worker that could not be started, so try them first. */
static kern_status check_threads_can_start(size_t count) {
  pthread_t *trial = allocate(count, sizeof *trial, "the list of threads");
  if (trial == NULL) return KERN_ERROR_MEMORY;
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&gate);
  size_t started = 1;
  while (started < count && pthread_create(&trial[started], NULL, wait_at_gate, &gate) == 0) started++;
  pthread_mutex_unlock(&gate);
  for (size_t i = 1; i < started; i++) pthread_join(trial[i], NULL);
  free(trial);
  if (started == count) return KERN_OK;
  return FAIL(KERN_ERROR_MEMORY, "threads is %zu; the system has the memory or process slots for only %zu",
              count, started);
}

static kern_status start_pool(threads *t) {
  static atomic_bool watching_forks;
  if (!watching_forks && pthread_atfork(NULL, NULL, count_fork) != 0)
    return FAIL(KERN_ERROR_MEMORY, "out of memory for a fork handler");
  watching_forks = true;
  t->fork_generation = fork_generation;

  /* Workers inherit this mask, so the application's signals stay on its own threads. */
  sigset_t blocked, previous;
  sigfillset(&blocked);
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const kern_status status = check_threads_can_start(t->count);
  if (status == KERN_OK) t->pool = pthreadpool_create(t->count);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  TRY(status);
  if (t->pool == NULL) return FAIL(KERN_ERROR_MEMORY, "out of memory for a pool of %zu threads", t->count);
  return KERN_OK;
}

static void do_nothing(void *argument, size_t index) {
  (void)argument;
  (void)index;
}

kern_status threads_start(threads *t, const kern_context_options *options) {
  const bool automatic =
      options->threads == KERN_THREADS_AUTO || (options->threads == 0 && options->parallel_for);
  t->count = automatic ? cpu_usable_cores() : options->threads ? options->threads : 1;
  TRY(check_range("threads", t->count, 1, KERN_MAX_THREADS));
  t->spin = options->flags & KERN_CONTEXT_SPIN;
  t->min_task_work = t->count == 1 ? UINT64_MAX : t->spin ? MIN_WORK_SPINNING : MIN_WORK_SLEEPING;
  t->callback = options->parallel_for;
  if (t->callback) t->pool = options->parallel_for_pool;
  if (t->callback || t->count == 1) return KERN_OK;
  TRY(start_pool(t));
  /* New workers spin until their first command. */
  if (!t->spin)
    pthreadpool_parallelize_1d(t->pool, do_nothing, NULL, t->count, PTHREADPOOL_FLAG_YIELD_WORKERS);
  return KERN_OK;
}

void threads_stop(threads *t) {
  if (owns_live_pool(t)) pthreadpool_destroy(t->pool);
}

/* Cores differ in speed, by design or by load. So threads work in pairs, from the two ends of their items
 * towards the middle, and share the pieces there by who comes first. */
enum {
  SHARED_FRACTION = 4, /* of a thread's items, at most */
  SHARED_PIECES = 4,
  MIN_WORK_PIECE = 128 << 10
};

typedef struct {
  range_task task;
  void *job;
  size_t items, parts;
  size_t piece, pieces; /* the items in a piece, and how many each part offers */
  fenv_t caller_mode;
  _Alignas(64) atomic_uchar claimed[KERN_MAX_THREADS / 2]; /* by each pair */
} split_job;

static void run_items(split_job *split, size_t part) {
  const size_t each = split->items / split->parts, longer = split->items % split->parts, piece = split->piece;
  size_t begin = part * each + min_size(part, longer), end = begin + each + (part < longer);
  const bool descends = part % 2, has_partner = descends || part + 1 < split->parts;
  const size_t pieces = has_partner ? split->pieces : 0;
  if (descends)
    begin += pieces * piece;
  else
    end -= pieces * piece;
  split->task(split->job, begin, end);
  while (pieces && split->claimed[part / 2]++ < 2 * pieces) {
    begin = descends ? begin - piece : end;
    end = begin + piece;
    split->task(split->job, begin, end);
  }
}

static void run_part(void *argument, size_t part) {
  split_job *split = argument;
  POOL_ACQUIRES(split);
  fenv_t own_mode;
  fegetenv(&own_mode);
  fesetenv(&split->caller_mode);
  run_items(split, part);
  fesetenv(&own_mode);
  POOL_RELEASES(&split->job);
}

void threads_split(threads *t, uint64_t work, size_t items, size_t unit, range_task task, void *job) {
  const uint64_t affordable = work / t->min_task_work;
  split_job split = {.task = task, .job = job, .items = items};
  split.parts = min_size(items, affordable < t->count ? (size_t)affordable : t->count);
  /* A caller that finds the pool in use works alone rather than queueing behind another. */
  if (split.parts < 2 || (!t->callback && (!owns_live_pool(t) || atomic_exchange(&t->busy, true)))) {
    task(job, 0, items);
    return;
  }
  const size_t shared = items / split.parts / SHARED_FRACTION;
  const uint64_t worth = work / split.parts / SHARED_FRACTION / MIN_WORK_PIECE;
  split.pieces = min_size(shared / unit, worth < SHARED_PIECES ? (size_t)worth : SHARED_PIECES);
  split.piece = split.pieces ? shared / unit / split.pieces * unit : 0;
  fegetenv(&split.caller_mode);
  POOL_RELEASES(&split);
  if (t->callback) {
    t->callback(t->pool, split.parts, run_part, &split);
  } else {
    pthreadpool_parallelize_1d(t->pool, run_part, &split, split.parts,
                               t->spin ? 0 : PTHREADPOOL_FLAG_YIELD_WORKERS);
    t->busy = false;
  }
  POOL_ACQUIRES(&split.job);
}
