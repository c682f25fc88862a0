/* Random floats, spread evenly between 0 and 1 and never either. Each is a hash of the seed, of the first
 * input, which is one I64, and of its own place. The second input is the shape. */
#pragma once

#include "model/graph/graph.h"

/* The options are the seed, a uint64_t. */
extern const node_kind noise_kind;
