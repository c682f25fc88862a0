/* What happens between reading a graph and running it. README.md has the order. */
#pragma once

#include "model/kinds.h"

/* Checks that each tensor is set once, before it is read, and that kern has all that the graph needs. Gives
 * each node its kind, and each tensor its producer and `is_known`. */
kern_status check_support(graph *g);

/* Sets every shape, and replaces each node whose output is known with that constant. */
kern_status resolve_graph(planner *p);

/* The passes of passes/passes.h that rewrite nodes. */
kern_status simplify_graph(planner *p);

kern_status lower_graph(planner *p);
/* Puts the model's inputs and outputs in the caller's buffers, and lists its steps, which are then complete.
 */
kern_status place_edges(planner *p);

/* The passes that rewrite steps, and group them into stages. */
kern_status arrange_steps(planner *p);
/* Turns the stages into calls. */
kern_status schedule_calls(planner *p);

/* Makes the workspace hold at least so many bytes from its first cache line on. */
kern_status grow_workspace(kern_model *m, uint64_t bytes);
/* Gives every operand its location, and the model its workspace size. */
kern_status place_tensors(planner *p);

/* Puts the node's number and name before the last error, unless the status is KERN_OK. */
kern_status blame(const node *n, kern_status status);
