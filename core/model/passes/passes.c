/* The order of the passes. $KERN_SKIP_PASSES names those to leave out, for tests and for timing them. */
#include "model/passes/passes.h"

#include "machine/system.h"

#include <string.h>

typedef struct {
  const char *name;
  kern_status (*run)(planner *p);
} pass;

static const pass on_nodes[] = {
    {"dilation", fold_dilations}, {"padding", fold_paddings},    {"tables", merge_tables},
    {"swish", merge_swishes},     {"residuals", fold_residuals}, {"activations", fold_activations},
    {"order", order_by_branches},
};
static const pass on_steps[] = {{"joins", fold_joins}, {"gaps", spread_pixels}, {"chains", form_chains}};

static kern_status run_unless_skipped(planner *p, const pass *which) {
  const char *skipped = trusted_variable("KERN_SKIP_PASSES");
  return skipped && (strstr(skipped, which->name) || strcmp(skipped, "all") == 0) ? KERN_OK : which->run(p);
}

kern_status simplify_graph(planner *p) {
  drop_unused_nodes(p->graph);
  for (size_t i = 0; i < COUNT_OF(on_nodes); i++) {
    TRY(run_unless_skipped(p, &on_nodes[i]));
    drop_unused_nodes(p->graph);
  }
  return KERN_OK;
}

static void give_each_step_a_stage(planner *p) {
  for (; p->stage_count < p->model->step_count; p->stage_count++)
    p->stages[p->stage_count] = (stage){&p->model->steps[p->stage_count], 1, 1, 1, 1};
}

kern_status arrange_steps(planner *p) {
  TRY(ARENA_NEW(p->scratch, p->stages, p->model->step_count));
  count_uses(p->model);
  for (size_t i = 0; i < COUNT_OF(on_steps); i++) {
    TRY(run_unless_skipped(p, &on_steps[i]));
    apply_layouts(p->model);
    count_uses(p->model);
  }
  if (p->stage_count == 0) give_each_step_a_stage(p);
  return KERN_OK;
}
