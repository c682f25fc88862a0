/* Rewrites of a graph whose shapes are known. Any may be left out. README.md says which change a result. */
#pragma once

#include "model/rewrite/match.h"

kern_status rewrite_graph(planner *p);
/* The rules that spare a graph from being cut into segments, for loading. */
kern_status rewrite_without_shapes(graph *g);
/* What a layer that is packed at loading must take in first. That needs no shapes either. */
kern_status fuse_before_packing(planner *p);

/* Each is in the file that its name ends with. */
extern const rule lists_rules[], weights_rules[], dilation_rules[], padding_rules[], tables_rules[],
    views_rules[], curves_rules[], norms_rules[], factors_rules[], summaries_rules[], output_terms_rules[],
    input_terms_rules[], early_terms_rules[], residuals_rules[], activations_rules[];
kern_status move_transpositions(planner *p);
kern_status find_spectra(planner *p);
kern_status order_by_branches(planner *p);
