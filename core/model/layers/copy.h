/* The steps that only move data. */
#pragma once

#include "model/plan.h"

kern_status add_copy(planner *p, copy_pattern pattern, tensor *from, tensor *to);
/* Fills the tensor with what stands for 0. */
kern_status add_clearing(planner *p, tensor *t);

/* Copies a box of that size between tensors of its rank. The corners may be NULL, for the origin. */
copy_pattern box_pattern(const extents *box, const extents *from, const size_t *from_corner,
                         const extents *to, const size_t *to_corner);
/* Sets the `to` strides, so that the axes fill the output in order. */
void fill_in_order(copy_pattern *pattern);
