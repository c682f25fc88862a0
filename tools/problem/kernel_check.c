#include "kernel_check.h"

#include "cases.h"
#include "reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS_PER_CASE = 400 };

bool check_instance(const instance *i, char *complaint, size_t capacity) {
  const float_order order = i->kernel->flags & KERN_KERNEL_FUSED ? ORDER_FUSED : ORDER_UNFUSED;
  expectation *expected = reference_compute(i->problem, order);
  problem_reset_output(i->problem);
  const bool ran = instance_run(i) == KERN_OK;
  if (!ran) snprintf(complaint, capacity, "%s", kern_last_error());
  const bool right = ran && reference_matches(i->problem, expected, order, 0, complaint, capacity);
  free(expected);
  return right;
}

/* Whether the kernel took the problem. */
static bool try_problem(const problem *p, kern_context *ctx, const char *kernel, bool run,
                        check_result *result) {
  instance i;
  if (instance_create(p, ctx, &i) != KERN_OK) {
    snprintf(result->complaint, sizeof result->complaint, "%s", kern_last_error());
    return false;
  }
  const bool taken = strcmp(i.kernel->name, kernel) == 0;
  if (taken && run) check_instance(&i, result->complaint, sizeof result->complaint);
  instance_destroy(&i);
  return taken;
}

static bool try_draw(kern_context *ctx, const kern_kernel_info *kernel, rng *r, check_result *result) {
  problem drawn;
  cases_draw(&drawn, kernel->op, kernel->types, result->cases, r);
  problem_describe(&drawn, result->current, sizeof result->current);
  /* Guard pages are slow to map, so first see on the heap whether the shape is accepted. */
  static const placement places[] = {PLACE_ALIGNED, PLACE_BEFORE_GUARD, PLACE_AFTER_GUARD};
  bool taken = true;
  for (size_t i = 0; taken && !result->complaint[0] && i < COUNT_OF(places); i++) {
    problem p = drawn;
    if (!problem_allocate(&p, places[i])) return false;
    if (i > 0) cases_fill(&p, r);
    taken = try_problem(&p, ctx, kernel->name, i > 0, result);
    problem_destroy(&p);
  }
  return taken;
}

bool check_kernel(kern_context_options options, const kern_kernel_info *kernel, uint64_t seed, size_t cases,
                  check_result *result) {
  memset(result, 0, sizeof *result);
  options.preferred_kernel = kernel->name;
  kern_context *ctx = NULL;
  if (kern_context_create(&options, &ctx) != KERN_OK) {
    snprintf(result->complaint, sizeof result->complaint, "%s", kern_last_error());
    return false;
  }
  rng r = {seed};
  for (size_t draws = 0; result->cases < cases && draws < cases * DRAWS_PER_CASE && !result->complaint[0];
       draws++)
    result->cases += try_draw(ctx, kernel, &r, result) && !result->complaint[0];
  kern_context_destroy(ctx);
  if (result->cases == 0 && !result->complaint[0])
    snprintf(result->complaint, sizeof result->complaint,
             "it accepted none of the shapes drawn, so it is untested");
  return result->complaint[0] == '\0';
}
