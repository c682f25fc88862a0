/* A copy of the first input, in which a box is replaced by the second input. The third has the box's first
 * corner, which needs no plan of its own. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  /* The corner is then one index along the first axis, and fails the run if it is out of range. Otherwise it
   * moves as far as it must for the box to fit. */
  bool replaces_item;
} update_options;
extern const node_kind update_kind;
