/* The largest elements of each row, from the largest down, and their indices. The second input says how many.
 * Among equals, the lower index comes first. */
#pragma once

#include "model/graph/graph.h"

extern const node_kind top_k_kind;
