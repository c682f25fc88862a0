/* Member i does part i of each stage, so its data tends to stay in its own caches. Then it does any part that
 * nobody has claimed. So a member waits only for work that is under way, never for a thread to arrive, and a
 * pool may start its tasks late, in any order, or one after another. */
#include "machine/team.h"

#include <sched.h>

typedef struct {
  _Alignas(64) atomic_size_t value;
} lone_counter;

typedef struct {
  const team_plan *plan;
  part_task task;
  void *job;
  atomic_size_t arrivals;
  lone_counter finished_parts;
  lone_counter claimed_stages[MOST_MEMBERS]; /* how far the claims on each stage's part i have come */
} team;

/* After a few microseconds it offers the core to others, in case the awaited thread has none. */
static void wait_for_parts(const team *t, size_t count) {
  enum { POLLS_BEFORE_YIELDING = 512 };
  for (size_t polls = 0; t->finished_parts.value < count; polls++) {
    if (polls >= POLLS_BEFORE_YIELDING) sched_yield();
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#endif
  }
}

static bool claim(team *t, size_t stage, size_t index) {
  atomic_size_t *claimed = &t->claimed_stages[index].value;
  size_t seen = *claimed;
  return seen <= stage && atomic_compare_exchange_strong(claimed, &seen, stage + 1);
}

static void take_part(void *argument, size_t begin, size_t end) {
  (void)begin, (void)end;
  team *t = argument;
  const size_t member = t->arrivals++;
  for (size_t stage = 0; stage < t->plan->stage_count; stage++) {
    const size_t first = t->plan->first_parts[stage], parts = t->plan->first_parts[stage + 1] - first;
    if (member >= parts) continue;
    wait_for_parts(t, first);
    for (size_t i = 0, index = member; i < parts; i++, index = index + 1 < parts ? index + 1 : 0) {
      if (!claim(t, stage, index)) continue;
      t->task(t->job, first + index, member);
      if (++t->finished_parts.value == first + parts) break;
    }
  }
}

void team_run(threads *pool, const team_plan *plan, part_task task, void *job) {
  team t = {.plan = plan, .task = task, .job = job};
  threads_split(pool, UINT64_MAX, plan->members, 1, take_part, &t);
}
