/* Where a tensor of truth values is true. So that only the count needs a plan of its own, the first output
 * has room for all: a row of I64 for each axis, with zeros after the places. The second is the count, as one
 * I64. */
#pragma once

#include "model/graph/graph.h"

extern const node_kind nonzero_kind;
