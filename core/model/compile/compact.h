/* Most of a draft's nodes go away. What is left is copied, so that binding reads little memory, and reads it
 * in order. */
#pragma once

#include "model/graph/graph.h"

/* `compact` is empty, and gets its own copy of each constant that is not the model's. The draft is spoilt.
 * Only constants and symbolic tensors keep their shapes. */
kern_status compact_graph(graph *draft, graph *compact);
