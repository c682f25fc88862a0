/* Arithmetic on shapes, which becomes symbols and takes no step. */
#pragma once

#include "model/plan/planner.h"

/* For a node with shapes, some of whose inputs are symbolic. If it can, it gives the output its values. */
kern_status trace_shape_arithmetic(planner *p, const node *n);
