/* The step that runs an elementwise kernel over a tensor. */
#pragma once

#include "model/plan.h"

enum { GOOD_ROW = 128 }; /* the elements that repay starting on a row */

typedef struct {
  size_t count, a_stride, b_stride; /* in elements */
} row_axis;

/* The output is dense. It is cut into rows, which are numbered along some axes, innermost first. */
typedef struct {
  size_t length, rank;
  row_axis axes[KERN_MAX_RANK];
} row_layout;

/* For one input of the output's shape. b is NULL, or a table. */
static inline row_layout one_row(const tensor *y) { return (row_layout){element_count(y), 1, {{1, 0, 0}}}; }

/* Of `desc` it takes the operator and the clamp. The rest comes from the tensors. */
kern_status add_elementwise(planner *p, elementwise_desc desc, row_layout rows, tensor *a, tensor *b,
                            tensor *y);
