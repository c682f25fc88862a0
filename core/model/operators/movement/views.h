/* Nodes that take no step: the output shares the bytes of the input, or tells its shape. */
#pragma once

#include "model/graph/graph.h"

extern const node_kind identity_kind;
/* The second input is the new shape, in which one -1 takes what is left. */
extern const node_kind reshape_kind;
/* The second input lists the axes to drop. Without any, it drops all of size 1. */
extern const node_kind squeeze_kind;
/* The second input says where the new axis goes. */
extern const node_kind unsqueeze_kind;
/* Complex values as floats with one more axis, of size 2; or the other way round. */
extern const node_kind complex_view_kind;
extern const node_kind shape_kind;

/* Whether its output is the bytes of its first input. */
static inline bool is_view(const node *n) {
  return n->kind == &identity_kind || n->kind == &reshape_kind || n->kind == &squeeze_kind ||
         n->kind == &unsqueeze_kind;
}

/* If an identity computes the tensor, the node before that writes it instead, where it can. */
void skip_identity(graph *g, tensor *output);
