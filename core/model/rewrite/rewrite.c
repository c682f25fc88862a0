#include "model/rewrite/rewrite.h"

#include "model/plan/phases.h"

/* Each has rules, or else a function. */
static const struct {
  const char *name;
  const rule *rules;
  kern_status (*run)(planner *p);
  bool rounds_otherwise; /* so the exact mode leaves it out */
} passes[] = {{"layouts", .run = move_transpositions},
              {"weights", .rules = weights_rules},
              {"dilation", .rules = dilation_rules},
              {"padding", .rules = padding_rules},
              {"spectra", .run = find_spectra, .rounds_otherwise = true},
              {"norms", norms_rules, .rounds_otherwise = true},
              {"curves", curves_rules, .rounds_otherwise = true},
              {"factors", factors_rules, .rounds_otherwise = true},
              {"summaries", summaries_rules, .rounds_otherwise = true},
              {"views", .rules = views_rules},
              {"tables", .rules = tables_rules},
              {"terms", output_terms_rules, .rounds_otherwise = true},
              {"terms", input_terms_rules, .rounds_otherwise = true},
              {"residuals", .rules = residuals_rules},
              {"activations", .rules = activations_rules},
              {"order", .run = order_by_branches}};

kern_status rewrite_graph(planner *p) {
  remove_unused_nodes(p->graph);
  for (size_t i = 0; i < COUNT_OF(passes); i++)
    if (!is_skipped(passes[i].name) && !(passes[i].rounds_otherwise && p->settings->is_exact))
      TRY(passes[i].rules ? apply_rules(p, passes[i].rules) : passes[i].run(p));
  return KERN_OK;
}

kern_status rewrite_without_shapes(graph *g) {
  return is_skipped("lists") ? KERN_OK : apply_rules(&(planner){.graph = g}, lists_rules);
}

kern_status fuse_before_packing(planner *p) {
  return is_skipped("terms") || p->settings->is_exact ? KERN_OK : apply_rules(p, early_terms_rules);
}
