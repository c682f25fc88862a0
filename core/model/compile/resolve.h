/* Gives a node its shapes. */
#pragma once

#include "model/plan/planner.h"

/* Checks a node whose inputs have shapes and whose parameters are constants, and sets the shapes of its
 * outputs. If it can, it makes those constants too, and the node is then needed no more. Nor is one that
 * expands: its nodes go at the end of the graph, and it gets their outputs. */
kern_status resolve_node(planner *p, node *n, bool *is_needed);
