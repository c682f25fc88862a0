/* Member i does part i of each stage, so its data tends to stay in its own caches. Then it does any part that
 * nobody has claimed. So a member waits only for work that is under way, never for a thread to arrive, and a
 * pool may start its tasks late, in any order, or one after another. */
#include "machine/team.h"

#include "machine/waiting.h"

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
    for (size_t polls = 0; t->finished_parts.value < first; polls++) wait_after_poll(polls);
    for (size_t i = 0, index = member; i < parts; i++, index = index + 1 < parts ? index + 1 : 0) {
      if (!claim(t, stage, index)) continue;
      t->task(t->job, first + index, member);
      if (++t->finished_parts.value == first + parts) break;
    }
  }
}

void team_run(threads *pool, const team_plan *plan, part_task task, void *job) {
  team t = {.plan = plan, .task = task, .job = job};
  const uint64_t enough_for_all = work_of(plan->members, pool->min_task_work);
  threads_split(pool, plan->work > enough_for_all ? plan->work : enough_for_all, plan->members, 1, take_part,
                &t);
}
