/* Functions of one value. */
#pragma once

#include "model/graph/graph.h"

/* The node has the function. On 8-bit values it is worked out in doubles, and rounded. */
extern const node_kind unary_kind;
/* To the output's type. It ignores scales. */
extern const node_kind cast_kind;
