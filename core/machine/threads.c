#include "machine/threads.h"

#include "base/validate.h"
#include "machine/cores.h"
#include "machine/forks.h"

#include <fenv.h>
#include <time.h>

/* Waking a sleeping worker takes tens of microseconds; a spinning one answers in about one. */
enum { MIN_WORK_SLEEPING = 8 << 20, MIN_WORK_SPINNING = 384 << 10 };
/* The brief spin bridges the gap between two calls in a loop, and costs a callback every 10 ms 1% of a core.
 */
enum { BRIEF_SPIN_NANOSECONDS = 100 * 1000, LONG_SPIN_NANOSECONDS = 10 * 1000 * 1000 };

/* A pool's threads do not exist in a forked child, which must neither wait for them nor join them. */
static bool owns_live_pool(const threads *t) {
  return t->pool.workers && t->fork_generation == fork_generation();
}

kern_status threads_start(threads *t, const kern_context_options *options) {
  const bool automatic =
      options->threads == KERN_THREADS_AUTO || (options->threads == 0 && options->parallel_for);
  t->count = automatic ? cpu_usable_cores() : options->threads ? options->threads : 1;
  TRY(check_range("threads", t->count, 1, KERN_MAX_THREADS));
  t->min_task_work = UINT64_MAX;
  if (t->count == 1) return KERN_OK;
  t->callback = options->parallel_for;
  t->callback_pool = options->parallel_for_pool;
  const bool asks_to_spin = options->flags & KERN_CONTEXT_SPIN;
  /* With more threads than cores, those that spin would keep one that has work waiting. */
  const bool spins = t->callback ? asks_to_spin : t->count <= cpu_usable_cores();
  t->min_task_work = spins ? MIN_WORK_SPINNING : MIN_WORK_SLEEPING;
  if (t->callback) return KERN_OK;
  t->work_to_wake = asks_to_spin ? 0 : MIN_WORK_SLEEPING;
  t->fork_generation = fork_generation();
  return pool_start(t->count - 1,
                    !spins         ? 0
                    : asks_to_spin ? LONG_SPIN_NANOSECONDS
                                   : BRIEF_SPIN_NANOSECONDS,
                    &t->pool);
}

void threads_stop(threads *t) {
  if (owns_live_pool(t)) pool_stop(&t->pool);
}

/* A lone small call is done before a worker could wake. But calls that follow each other closely, here within
 * one tick of the coarse clock, repay it together. */
static bool repays_waking(threads *t, uint64_t work) {
  if (work >= t->work_to_wake) return true;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  t->recent_work = work + (now.tv_nsec == t->recent_tick ? t->recent_work : 0);
  t->recent_tick = now.tv_nsec;
  return t->recent_work >= t->work_to_wake;
}

/* A caller that finds the workers in use works alone rather than queueing behind another. */
static bool reserve_workers(threads *t, uint64_t work) {
  if (!owns_live_pool(t) || atomic_exchange(&t->busy, true)) return false;
  if (workers_are_awake(t->pool.workers) || repays_waking(t, work)) return true;
  t->busy = false;
  return false;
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
  fenv_t own_mode;
  fegetenv(&own_mode);
  fesetenv(&split->caller_mode);
  run_items(split, part);
  fesetenv(&own_mode);
}

void threads_split(threads *t, uint64_t work, size_t items, size_t grain, range_task task, void *job) {
  const uint64_t affordable = work / t->min_task_work;
  split_job split = {.task = task, .job = job, .items = items};
  split.parts = min_size(items, affordable < t->count ? (size_t)affordable : t->count);
  if (split.parts < 2 || (!t->callback && !reserve_workers(t, work))) {
    task(job, 0, items);
    return;
  }
  const size_t shared = items / split.parts / SHARED_FRACTION;
  const uint64_t worth = work / split.parts / SHARED_FRACTION / MIN_WORK_PIECE;
  split.pieces = min_size(shared / grain, worth < SHARED_PIECES ? (size_t)worth : SHARED_PIECES);
  split.piece = split.pieces ? shared / grain / split.pieces * grain : 0;
  fegetenv(&split.caller_mode);
  if (t->callback) {
    t->callback(t->callback_pool, split.parts, run_part, &split);
  } else {
    workers_run(t->pool.workers, split.parts, run_part, &split);
    t->busy = false;
  }
}
