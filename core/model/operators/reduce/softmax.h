/* The softmax along the last axis. */
#pragma once

#include "model/graph/graph.h"

/* The options are a float, by which the input is multiplied first. */
extern const node_kind softmax_kind;

/* With a SOFTMAX kernel, on dense rows. `y` may be `x`. */
void softmax_rows(const binding *bound, size_t count, size_t length, const float *x, float *y);
