/* Runs a list of stages on threads that wake once and then meet after each stage. */
#pragma once

#include "machine/threads.h"

enum { MOST_MEMBERS = 64 };

typedef struct {
  size_t members, stage_count;
  /* Parts are numbered through all stages. Stage s has those from first_parts[s] up to first_parts[s + 1]: at
   * least one, and at most `members`. */
  const size_t *first_parts;
  uint64_t work; /* of all parts together */
} team_plan;

/* Member 0 is the first thread to arrive, usually the caller's. */
typedef void (*part_task)(void *job, size_t part, size_t member);

/* Calls `task` once for each part, and only after all parts of the stages before it have returned. */
void team_run(threads *pool, const team_plan *plan, part_task task, void *job);
