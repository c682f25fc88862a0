/* Gives a tensor, which has its type and shape, the elements that a file stores for it at any alignment. */
#pragma once

#include "model/graph/graph.h"

/* It uses them where they lie, if it can. */
kern_status align_constant(graph *g, tensor *t, const uint8_t *bytes);
/* From float16 to F32. */
kern_status widen_constant(graph *g, tensor *t, const uint8_t *bytes);
