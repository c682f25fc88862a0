/* What planning any part of a graph needs to know about the whole. It holds for all shapes. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  const graph *graph;
  const node **nodes; /* in order. A node's index here is its position */
  /* These two go by the tensors' ids. */
  size_t *last_reader; /* a position; for an output of the graph, the number of nodes */
  bool *is_known;
  bool is_one_segment; /* whether the shapes of its inputs are all that a plan of the whole graph needs */
} outline;

/* A tensor is known if constants and shapes alone decide its values. The array goes by ids. */
kern_status find_known_tensors(const graph *g, bool **is_known);
kern_status make_outline(const graph *g, outline *made);
