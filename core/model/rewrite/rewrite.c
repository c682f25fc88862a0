#include "model/rewrite/rewrite.h"

#include "model/plan/phases.h"

static const struct {
  const char *name;
  const rule *rules;
} passes[] = {{"weights", weights_rules},        {"dilation", dilation_rules}, {"padding", padding_rules},
              {"tables", tables_rules},          {"swish", swish_rules},       {"residuals", residuals_rules},
              {"activations", activations_rules}};

kern_status rewrite_graph(planner *p) {
  remove_unused_nodes(p->graph);
  if (!is_skipped("layouts")) TRY(move_transpositions(p));
  for (size_t i = 0; i < COUNT_OF(passes); i++)
    if (!is_skipped(passes[i].name)) TRY(apply_rules(p, passes[i].rules));
  return is_skipped("order") ? KERN_OK : order_by_branches(p);
}

kern_status rewrite_without_shapes(graph *g) {
  return is_skipped("lists") ? KERN_OK : apply_rules(&(planner){.graph = g}, lists_rules);
}
