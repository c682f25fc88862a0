/* The stages between reading a graph and running it. README.md has their order. */
#pragma once

#include "model/kinds.h"

/* Checks that each tensor is set once, before it is read, and that kern has all that the graph needs. Gives
 * each node its kind, and each tensor its producer and `is_known`. */
kern_status check_support(graph *g);

/* Sets every shape, and replaces each node whose output is known with that constant. */
kern_status resolve_graph(graph *g, planner *p);

/* SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND around a convolution become its dilation. */
void fold_dilations(graph *g);
/* PAD before a convolution becomes its padding. */
void fold_paddings(graph *g);
/* Drops the nodes that no output depends on. */
void drop_unused_nodes(graph *g);

kern_status lower_graph(const graph *g, planner *p);
/* Gives every step its locations, and the model its steps and workspace size. */
kern_status place_tensors(const graph *g, planner *p);

/* Puts the node's number and name before the last error, unless the status is KERN_OK. */
kern_status blame(const node *n, kern_status status);
