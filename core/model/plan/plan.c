#include "model/plan/plan.h"

#include "dispatch/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct {
  const plan *plan;
  plan_buffers buffers;
  run_failure *failure; /* a check is alone in its stage, so no other thread looks meanwhile */
} run_job;

/* A shift may lead outside the workspace, so the sum is of integers. */
static char *address_of(const plan_buffers *b, const location *place, size_t shift) {
  const void *start = place->area == IN_WORKSPACE ? b->workspace
                      : place->area == IN_INPUT   ? b->inputs[place->index]
                      : place->area == IN_OUTPUT  ? b->outputs[place->index]
                                                  : place->constant;
  return (char *)((uintptr_t)start + place->offset + shift); // NOLINT(performance-no-int-to-ptr)
}

static void make_call(const run_job *job, const call *c) {
  const step *s = c->step;
  char *addresses[MOST_OPERANDS];
  for (size_t k = 0; k < s->operand_count; k++)
    addresses[k] = address_of(&job->buffers, &s->operands[k].place, c->shifts[k]);
  if (!(s->optional_users & ~job->buffers.unwanted)) addresses[s->operand_count - 1] = NULL;
  const step_args args = {addresses, addresses + s->input_count, c->items,
                          s->scratch_bytes ? (char *)job->buffers.workspace + c->scratch : NULL,
                          job->failure};
  if (c->kept_bytes && has_one_output(s))
    memmove(args.outputs[0] + c->kept_offset, args.outputs[0] + c->kept_offset + c->distance, c->kept_bytes);
  s->run(s, &args);
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_part(void *argument, size_t part, size_t member) {
  const run_job *job = argument;
  const plan *self = job->plan;
  double *seconds = member == 0 ? job->buffers.seconds : NULL, before = seconds ? seconds_now() : 0;
  const call *end = self->calls + self->first_calls[part + 1];
  for (const call *c = self->calls + self->first_calls[part]; c < end && !must_stop(job->failure); c++) {
    if (!(c->step->users & ~job->buffers.unwanted)) continue;
    make_call(job, c);
    if (seconds == NULL) continue;
    const double now = seconds_now();
    seconds[c->step->index] += now - before;
    before = now;
  }
}

kern_status plan_run(const plan *self, plan_buffers buffers) {
  run_failure failure;
  failure.check = NULL, failure.is_cancelled = buffers.is_cancelled;
  if (self->workspace_size)
    buffers.workspace = (char *)buffers.workspace + -(uintptr_t)buffers.workspace % WORKSPACE_ALIGNMENT;
  if (buffers.seconds) memset(buffers.seconds, 0, self->step_count * sizeof *buffers.seconds);
  run_job job = {self, buffers, &failure};
  if (self->team.members > 1)
    team_run(&self->ctx->threads, &self->team, run_part, &job);
  else if (self->team.members == 1)
    run_part(&job, 0, 0);
  if (failure.check) return blame(failure.check->origin, REFUSE("%s", failure.cause));
  return must_stop(&failure) ? FAIL(KERN_ERROR_CANCELLED, "the run was cancelled") : KERN_OK;
}

void fail_check(const step *check, const step_args *args, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(args->failure->cause, sizeof args->failure->cause, format, arguments);
  va_end(arguments);
  args->failure->check = check;
}

void plan_release(plan *self) {
  for (; self->owners; self->owners = self->owners->next_owner) release_owned(self->owners->owned);
  arena_release(&self->memory);
}
