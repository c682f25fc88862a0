/* Lists of numbers that follow from a few parameters. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool counts_in_doubles; /* how many floats there are. Otherwise in floats */
} range_options;

/* The inputs are the first value, the end, which is left out, and the increment. */
extern const node_kind range_kind;
/* The inputs are two shapes, and the output is the one that both are broadcast to. */
extern const node_kind common_shape_kind;
