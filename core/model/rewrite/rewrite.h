/* Rewrites of a graph. Those that need shapes may be left out. README.md says which change a result. */
#pragma once

#include "model/rewrite/match.h"

kern_status rewrite_graph(planner *p);
/* The rules that spare a graph from being cut into segments, for loading. */
kern_status rewrite_without_shapes(graph *g);
/* What a layer that is packed at loading must take in first. That needs no shapes either. */
kern_status fuse_before_packing(planner *p);

/* quantized_operators.c: the first thing that is done to a graph that has been read. */
kern_status fuse_quantized_operators(graph *g);
/* dynamic_layers.c: like a kind's `expand_early`, for any node. */
tensor *fuse_dynamic_layer(formula *f, node *n);

/* Each is in the file that its name starts with; the three of scales and shifts are in fold_scale_shift.c. */
extern const rule tensor_lists_rules[], constant_matmul_rules[], dilation_rules[], padding_rules[],
    lookup_tables_rules[], views_rules[], gated_activations_rules[], layer_norm_rules[],
    hoist_matmul_scale_rules[], hoist_broadcast_conv_rules[], output_scale_shift_rules[],
    input_scale_shift_rules[], early_scale_shift_rules[], residuals_rules[], activations_rules[],
    broadcasts_rules[], rotary_rules[], attention_rules[], merged_heads_rules[], kv_cache_rules[],
    gates_rules[], one_hot_rules[];
extern const rule curves_rules[]; /* in gates.c */
kern_status move_transpositions(planner *p);
kern_status convert_to_fft(planner *p);
kern_status merge_sibling_layers(planner *p);
kern_status compute_needed_rows(planner *p);
kern_status read_by_strides(planner *p);
kern_status merge_duplicates(planner *p);
kern_status order_by_branches(planner *p);
