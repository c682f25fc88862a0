#include "model/plan/phases.h"

#include "machine/system.h"

#include <string.h>

static const struct {
  const char *name;
  kern_status (*run)(planner *p);
} passes[] = {
    {"joins", fold_joins}, {"slices", fold_slices}, {"gaps", spread_pixels}, {"chains", form_chains}};

bool is_skipped(const char *pass) {
  const char *list = trusted_variable("KERN_SKIP_PASSES");
  if (list == NULL) return false;
  for (const char *name = list; *name; name += strspn(name, ", ")) {
    const size_t length = strcspn(name, ", ");
    if (length == strlen(pass) && strncmp(name, pass, length) == 0) return true;
    name += length;
  }
  return strcmp(list, "all") == 0;
}

static void give_each_step_a_stage(planner *p) {
  for (; p->stage_count < p->plan->step_count; p->stage_count++)
    p->stages[p->stage_count] = (stage){&p->plan->steps[p->stage_count], 1, 1, 1, 1};
}

static kern_status arrange_steps(planner *p) {
  TRY(ARENA_NEW(p->scratch, p->stages, p->plan->step_count));
  count_uses(p);
  for (size_t i = 0; i < COUNT_OF(passes); i++) {
    if (is_skipped(passes[i].name)) continue;
    TRY(passes[i].run(p));
  }
  if (p->stage_count == 0) give_each_step_a_stage(p);
  return KERN_OK;
}

kern_status make_plan(planner *p) {
  TRY(place_inputs_and_outputs(p));
  TRY(arena_copy(&p->plan->memory, (const void *)p->steps, p->plan->step_count * sizeof(step *),
                 (void *)&p->plan->steps));
  TRY(arrange_steps(p));
  TRY(find_users(p));
  TRY(schedule_calls(p));
  return place_tensors(p);
}
