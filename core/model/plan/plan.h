/* A plan: the steps of a graph for one set of shapes, as a flat list of calls. It is immutable, so many
 * threads may run it at once. */
#pragma once

#include "machine/team.h"
#include "model/plan/step.h"

enum { WORKSPACE_ALIGNMENT = 64 };

/* Some items of one step. */
typedef struct {
  const step *step;
  span items;
  const size_t *shifts; /* added to the operands' addresses, wrapping */
  size_t scratch;       /* its offset in the workspace */
  /* Bytes of the output that are still needed move first, `distance` towards the start of their buffer. */
  size_t kept_offset, kept_bytes, distance;
} call;

typedef struct {
  kern_context *ctx;
  arena memory;
  step **steps;
  step *owners; /* a list of those that own an operator */
  call *calls;
  size_t *first_calls; /* of each of the team's parts, and then the number of calls */
  team_plan team;
  size_t step_count, workspace_size;
  uint64_t output_bytes;
  output_set *users; /* for each output, those that cannot do without it */
  size_t *shareable; /* for each output: the input at whose address it may be written, from 1; or 0 */
} plan;

typedef struct {
  const void *const *inputs;
  void *const *outputs;
  void *workspace;                 /* at any alignment */
  double *seconds;                 /* NULL, or gets each step's time */
  output_set unwanted;             /* those that no other needs may be NULL */
  const atomic_bool *is_cancelled; /* or NULL */
} plan_buffers;

/* Unless it is cancelled, it fails only where a check does, and has then written no output. */
kern_status plan_run(const plan *self, plan_buffers buffers);

void plan_release(plan *self);

/* For a check. It ends the run with this message. */
__attribute__((format(printf, 3, 4))) void fail_check(const step *check, const step_args *args,
                                                      const char *format, ...);
