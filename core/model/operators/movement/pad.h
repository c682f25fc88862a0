/* Nodes that add elements around the input. The second input has the amounts before and after each axis. */
#pragma once

#include "model/graph/graph.h"

/* What is added stands for 0, unless a third input gives the one value. */
extern const node_kind pad_kind;
bool adds_zeros(const node *pad);

typedef struct {
  bool repeats_edge; /* otherwise the mirror lies on the edge's element */
} mirror_options;
extern const node_kind mirror_pad_kind;
