/* Each output is the sum of the inputs up to its place, along the axis that the second input names. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool is_exclusive, is_reversed; /* as in kern_running_sum_args */
} cumulative_sum_options;
extern const node_kind cumulative_sum_kind;
