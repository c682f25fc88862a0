/* Copies that put all of the input's elements in another order, or repeat them. */
#pragma once

#include "model/plan/planner.h"

/* The second input names, for each axis of the output, one of the input. */
extern const node_kind transpose_kind;
/* The second input says how often each axis is repeated. */
extern const node_kind tile_kind;
/* Spreads the channels, which come last, over square blocks of pixels. The options are the side, an
 * int32_t. */
extern const node_kind depth_to_space_kind;
/* Its inverse, with the same options. */
extern const node_kind space_to_depth_kind;
/* The second input lists the axes that go backwards. */
extern const node_kind reverse_kind;
/* The second input is the output's shape. */
extern const node_kind broadcast_kind;

/* Takes x to have that shape, which can be broadcast to that of y. */
kern_status add_broadcast(planner *p, tensor *x, const extents *shape, tensor *y);
