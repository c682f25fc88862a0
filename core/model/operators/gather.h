/* Takes the slices along one axis that the second input's indices name. */
#pragma once

#include "model/graph/graph.h"

/* The options are the axis, an int32_t. An index outside it fails the run. */
extern const node_kind gather_kind;
