#include "testkit/kernel_check.h"

#include "testkit/arithmetic.h"
#include "testkit/reference.h"
#include "testkit/shape_search.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS_PER_CASE = 20 };

#ifndef FE_INVALID /* soft-float targets have no exceptions */
#  define FE_INVALID 0
#endif

/* The problem's output holds the results of one call. */
static bool is_same_when_cut(const instance *whole, char *complaint, size_t capacity) {
  const problem *p = whole->problem;
  const layout out = problem_output_layout(p);
  void *before = memcpy(checked_calloc(1, p->output.bytes), p->output.data, p->output.bytes);
  instance cut = *whole;
  cut.is_cut = true;
  problem_reset_output(p);
  bool is_same = instance_run(&cut) == KERN_OK;
  for (size_t i = 0; is_same && i < p->output.bytes / out.element_size; i++) {
    const double a = element_at(before, p->output_type, i), b = element_at(p->output.data, p->output_type, i);
    is_same = a == b || (isnan(a) && isnan(b));
    if (!is_same)
      snprintf(complaint, capacity, "output %zu of row %zu is %.9g from one call, but %.9g from several",
               i % out.stride, i / out.stride, a, b);
  }
  free(before);
  return is_same;
}

bool check_instance(const instance *i, char *complaint, size_t capacity) {
  const uint32_t flags = i->kernel->flags;
  const reference expected = reference_compute(i->problem,
                                               flags & KERN_KERNEL_OWN_ORDER ? ORDER_ANY
                                               : flags & KERN_KERNEL_FUSED   ? ORDER_FUSED
                                                                             : ORDER_UNFUSED,
                                               true);
  problem_reset_output(i->problem);
  feclearexcept(FE_INVALID);
  const bool ran = instance_run(i) == KERN_OK, raised = fetestexcept(FE_INVALID) && !expected.has_nan &&
                                                        !kit_of(i->problem->op)->is_called_directly;
  if (!ran) snprintf(complaint, capacity, "%s", kern_last_error());
  if (raised) snprintf(complaint, capacity, "it raised an invalid-operation exception on valid input");
  const bool right = ran && !raised && reference_matches(i->problem, &expected, 0, complaint, capacity);
  free(expected.outputs);
  return right && (!kit_of(i->problem->op)->can_be_cut || is_same_when_cut(i, complaint, capacity));
}

/* Whether the kernel took the problem, which can depend on its values. */
static bool try_placed(problem p, placement place, kern_context *ctx, const char *kernel, rng *r,
                       check_result *result) {
  result->heartbeat++;
  problem_allocate(&p, place);
  problem_fill_with_edge_values(&p, r);
  instance i;
  const bool made = instance_create(&p, ctx, &i) == KERN_OK,
             taken = made && strcmp(i.kernel->name, kernel) == 0;
  if (!made) snprintf(result->complaint, sizeof result->complaint, "%s", kern_last_error());
  if (taken) check_instance(&i, result->complaint, sizeof result->complaint);
  instance_destroy(&i);
  problem_destroy(&p);
  return taken && !result->complaint[0];
}

static void run_cases(const check_plan *plan, const kern_kernel_info *kernel, kern_context *const contexts[2],
                      check_result *result) {
  shape_search search = {kernel, {plan->seed}, {0}};
  for (size_t draws = 0; result->cases < plan->cases && draws < plan->cases * DRAWS_PER_CASE; draws++) {
    problem p;
    if (plan->only)
      p = *plan->only;
    else if (!shape_search_next(&search, result->cases, &p))
      return;
    problem_describe(&p, result->current, sizeof result->current);
    kern_context *ctx = contexts[draws % 2];
    result->cases += try_placed(p, PLACE_BEFORE_GUARD, ctx, kernel->name, &search.r, result) &&
                     try_placed(p, PLACE_AFTER_GUARD, ctx, kernel->name, &search.r, result);
    if (result->complaint[0]) return;
  }
}

bool check_kernel(const check_plan *plan, const kern_kernel_info *kernel, check_result *result) {
  memset(result, 0, sizeof *result);
  kern_context_options options = plan->options;
  options.preferred_kernel = kernel->name;
  kern_context *contexts[2] = {NULL};
  for (size_t i = 0; i < 2; i++) {
    options.cache = i ? "cold" : "warm";
    if (kern_context_create(&options, &contexts[i]) != KERN_OK)
      snprintf(result->complaint, sizeof result->complaint, "%s", kern_last_error());
  }
  if (!result->complaint[0]) run_cases(plan, kernel, contexts, result);
  for (size_t i = 0; i < 2; i++) kern_context_destroy(contexts[i]);
  if (result->cases == 0 && !result->complaint[0])
    snprintf(result->complaint, sizeof result->complaint,
             "it accepted none of the shapes tried, so it is untested; give it one with --shape");
  return result->complaint[0] == '\0';
}
