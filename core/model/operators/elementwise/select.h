/* Nodes that take each element from one of two inputs. */
#pragma once

#include "model/graph/graph.h"

/* The inputs are a condition, and the values where it holds and where it does not. They are broadcast. */
typedef struct {
  bool picks_slices; /* a condition of one axis then goes along the first axis, and not the last */
} select_options;
extern const node_kind select_kind;

/* The inputs are indices, the size of a new axis, the value at an index, and the value elsewhere. The options
 * say where that axis goes, as an int32_t. */
extern const node_kind one_hot_kind;
