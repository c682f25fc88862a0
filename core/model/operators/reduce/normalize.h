/* Nodes that scale or shift each row, along the last axis, by what its own elements come to. */
#pragma once

#include "model/graph/graph.h"

extern const node_kind log_softmax_kind;
/* Divides a row by its length as a vector, or by the float of its options if that is larger. */
extern const node_kind l2_norm_kind;

typedef struct {
  kern_operator op; /* STANDARDIZE or RMS_NORM, as plugin.h defines them */
  float epsilon;
} layer_norm_options;
/* After its input come the scales and the shifts: lists of one value, or of one for each column. */
extern const node_kind layer_norm_kind;
