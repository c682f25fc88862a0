/* The softmax along the last axis. */
#pragma once

#include "model/graph/graph.h"

/* The options are a float, by which the input is multiplied first. */
extern const node_kind softmax_kind;
