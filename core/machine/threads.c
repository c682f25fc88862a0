#include "machine/threads.h"

#include "base/validate.h"
#include "machine/cores.h"
#include "machine/forks.h"
#include "machine/pool.h"

#include <fenv.h>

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
static bool owns_live_pool(const threads *t) {
  return t->callback == NULL && t->pool != NULL && t->fork_generation == fork_generation();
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
  t->callback = options->parallel_for;
  t->spin = options->flags & KERN_CONTEXT_SPIN;
  /* With more threads than cores, those that spin would keep one that has work waiting for a whole time
   * slice. */
  if (t->spin && !t->callback && t->count > 1)
    t->spin = t->count <= cpu_usable_cores() && pool_workers_spin();
  t->min_task_work = t->count == 1 ? UINT64_MAX : t->spin ? MIN_WORK_SPINNING : MIN_WORK_SLEEPING;
  if (t->callback) t->pool = options->parallel_for_pool;
  if (t->callback || t->count == 1) return KERN_OK;
  pthreadpool_t pool = NULL;
  TRY(pool_create(t->count, &pool));
  t->pool = pool;
  t->fork_generation = fork_generation();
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
