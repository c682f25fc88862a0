/* Nodes that scale or shift each row, along the last axis, by what its own elements come to. */
#pragma once

#include "model/graph/graph.h"

extern const node_kind log_softmax_kind;
/* Divides a row by its length as a vector, or by the float of its options if that is larger. */
extern const node_kind l2_norm_kind;

/* STANDARDIZE, as plugin.h defines it. The scales and the shifts are lists of one value, or of one for each
 * column. The options are a float: the epsilon. */
extern const node_kind layer_norm_kind;
