/* From steps to a plan. Each phase is in the file that its comment names. */
#pragma once

#include "model/plan/planner.h"
#include "model/plan/storage.h"

/* phases.c: does all of the below, once the steps have been added. Of the graph it reads only the inputs and
 * the outputs. */
kern_status make_plan(planner *p);
/* Whether $KERN_SKIP_PASSES names the pass, for tests and for timing it. */
bool is_skipped(const char *pass);

/* workspace.c: puts the graph's inputs and outputs in the caller's buffers. */
kern_status place_inputs_and_outputs(planner *p);

/* The passes: parts.c, gaps.c and chains.c. */
kern_status fold_joins(planner *p);
kern_status fold_slices(planner *p);
kern_status spread_pixels(planner *p);
kern_status form_chains(planner *p);

/* users.c: tells each step, and each output, which outputs need it; and each output, which input it may
 * overwrite. */
kern_status find_users(planner *p);

/* schedule.c: turns the stages into calls. */
kern_status schedule_calls(planner *p);

/* workspace.c: makes it hold at least so many bytes from its first cache line on. */
kern_status grow_workspace(const planner *p, uint64_t bytes);
/* workspace.c: gives every operand its location, and the plan its workspace's size. */
kern_status place_tensors(planner *p);
