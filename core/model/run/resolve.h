/* Shapes, and constants that nodes compute. */
#pragma once

#include "model/plan/planner.h"
#include "model/run/spent.h"

/* Checks a node whose inputs have shapes and whose parameters are constants, and sets the shapes of its
 * outputs. If it can, it makes those constants too, and the node is then needed no more. Nor is one that
 * expands: its nodes go at the end of the graph, and it gets their outputs. */
kern_status resolve_node(planner *p, node *n, bool *is_needed);

/* Replaces with constants all that does not depend on the graph's inputs, and marks every constant
 * permanent. */
kern_status fold_constants(plan_settings *settings, const constant_owner *owner, graph *g,
                           uint64_t *folded_work);
