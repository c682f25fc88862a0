/* Reductions over the axes that the second input lists. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool keeps_axes; /* with size 1 */
} reduce_options;

/* The node has the function: ADD, MULTIPLY, MINIMUM or MAXIMUM. */
extern const node_kind reduce_kind;
extern const node_kind mean_kind;
/* The index of the first MINIMUM or MAXIMUM along one axis. */
extern const node_kind arg_reduce_kind;
