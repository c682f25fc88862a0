/* Random floats, spread evenly between 0 and 1 and never either. Each is a hash of the seed, of the first
 * input, which is one I64, and of its own place. The second input is the shape. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  uint64_t seed;
  bool is_repeatable; /* otherwise each run takes bits from the system in place of the first input */
} random_uniform_options;

extern const node_kind random_uniform_kind;
