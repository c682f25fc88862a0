/* Copies that put all of the input's elements in another order, or repeat them. */
#pragma once

#include "model/graph/graph.h"

/* The second input names, for each axis of the output, one of the input. */
extern const node_kind transpose_kind;
/* The second input says how often each axis is repeated. */
extern const node_kind tile_kind;
/* Spreads the channels, which come last, over square blocks of pixels. The options are the side, an
 * int32_t. */
extern const node_kind depth_to_space_kind;
