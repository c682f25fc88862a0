#include "model/plan/phases.h"

#include "machine/system.h"

#include <string.h>

static const struct {
  const char *name;
  kern_status (*run)(planner *p);
} passes[] = {
    {"joins", fold_joins}, {"slices", fold_slices}, {"gaps", spread_pixels}, {"chains", form_chains}};

bool is_skipped(const char *pass) {
  const char *skipped = trusted_variable("KERN_SKIP_PASSES");
  return skipped && (strstr(skipped, pass) || strcmp(skipped, "all") == 0);
}

static kern_status list_steps(plan *self) {
  TRY(ARENA_NEW(&self->memory, self->steps, self->step_count));
  size_t index = 0;
  for (step *s = self->first; s; s = s->next) self->steps[index++] = s;
  return KERN_OK;
}

static void give_each_step_a_stage(planner *p) {
  for (; p->stage_count < p->plan->step_count; p->stage_count++)
    p->stages[p->stage_count] = (stage){&p->plan->steps[p->stage_count], 1, 1, 1, 1};
}

static kern_status arrange_steps(planner *p) {
  TRY(ARENA_NEW(p->scratch, p->stages, p->plan->step_count));
  count_uses(p->plan);
  for (size_t i = 0; i < COUNT_OF(passes); i++) {
    if (is_skipped(passes[i].name)) continue;
    TRY(passes[i].run(p));
    apply_layouts(p->plan);
    count_uses(p->plan);
  }
  if (p->stage_count == 0) give_each_step_a_stage(p);
  return KERN_OK;
}

kern_status make_plan(planner *p) {
  for (const node *n = p->graph->first; n; n = n->next) TRY(blame(n->origin, lower_node(p, n)));
  TRY(place_inputs_and_outputs(p));
  TRY(list_steps(p->plan));
  TRY(arrange_steps(p));
  TRY(schedule_calls(p));
  return place_tensors(p);
}
