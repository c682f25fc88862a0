/* Rewrites of a graph whose shapes are known. Any may be left out. None changes a result, except that a float
 * reduction adds in the order of the axes that layouts.c gives it. */
#pragma once

#include "model/rewrite/match.h"

kern_status rewrite_graph(planner *p);
/* The rules that spare a graph from being cut into segments, for loading. */
kern_status rewrite_without_shapes(graph *g);

/* Each is in the file of its name. */
extern const rule lists_rules[], weights_rules[], dilation_rules[], padding_rules[], tables_rules[],
    swish_rules[], residuals_rules[], activations_rules[];
kern_status move_transpositions(planner *p);
kern_status order_by_branches(planner *p);
