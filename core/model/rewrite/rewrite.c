#include "model/rewrite/rewrite.h"

#include "model/plan/phases.h"

/* Each has rules, or else a function. */
static const struct {
  const char *name;
  const rule *rules;
  kern_status (*run)(planner *p);
  bool rounds_otherwise; /* so the exact mode leaves it out */
} passes[] = {{"broadcasts", .rules = broadcasts_rules},
              {"rotary", .rules = rotary_rules},
              {"attention", attention_rules, .rounds_otherwise = true},
              {"merged_heads", .rules = merged_heads_rules},
              {"kv_cache", .rules = kv_cache_rules},
              {"layouts", .run = move_transpositions},
              {"constant_matmul", .rules = constant_matmul_rules},
              {"dilation", .rules = dilation_rules},
              {"padding", .rules = padding_rules},
              {"conv_to_fft", .run = convert_to_fft, .rounds_otherwise = true},
              {"layer_norm", layer_norm_rules, .rounds_otherwise = true},
              {"gated_activations", gated_activations_rules, .rounds_otherwise = true},
              {"hoist_matmul_scale", hoist_matmul_scale_rules, .rounds_otherwise = true},
              {"hoist_broadcast_conv", hoist_broadcast_conv_rules, .rounds_otherwise = true},
              {"views", .rules = views_rules},
              {"lookup_tables", .rules = lookup_tables_rules},
              {"fold_scale_shift", output_scale_shift_rules, .rounds_otherwise = true},
              {"fold_scale_shift", input_scale_shift_rules, .rounds_otherwise = true},
              {"residuals", .rules = residuals_rules},
              {"activations", .rules = activations_rules},
              {"gates", gates_rules, .rounds_otherwise = true},
              {"curves", .rules = curves_rules},
              {"one_hot", .rules = one_hot_rules},
              {"needed_rows", .run = compute_needed_rows},
              {"sibling_layers", .run = merge_sibling_layers, .rounds_otherwise = true},
              {"strides", .run = read_by_strides},
              {"duplicates", .run = merge_duplicates},
              {"order", .run = order_by_branches}};

kern_status rewrite_graph(planner *p) {
  remove_unused_nodes(p->graph);
  for (size_t i = 0; i < COUNT_OF(passes); i++)
    if (!is_skipped(passes[i].name) && !(passes[i].rounds_otherwise && p->settings->is_exact))
      TRY(passes[i].rules ? apply_rules(p, passes[i].rules) : passes[i].run(p));
  return KERN_OK;
}

kern_status rewrite_without_shapes(graph *g) {
  return is_skipped("tensor_lists") ? KERN_OK : apply_rules(&(planner){.graph = g}, tensor_lists_rules);
}

kern_status fuse_before_packing(planner *p) {
  return is_skipped("fold_scale_shift") || p->settings->is_exact ? KERN_OK
                                                                 : apply_rules(p, early_scale_shift_rules);
}
