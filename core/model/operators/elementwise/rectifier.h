/* The ReLUs, plain and leaky: x < 0 ? slope * x : x, and then a clamp. */
#pragma once

#include "model/operators/elementwise/map_step.h"

/* Either the slope is 1, or the clamp is unbounded. */
typedef struct {
  float_range clamp;
  float slope;
} rectifier_options;

extern const node_kind rectifier_kind;

/* For 8-bit tensors. With a slope of 1 and no clamp, it just gives the values of x in the scale of y. */
kern_status add_quantized_rectifier(planner *p, rectifier_options options, tensor *x, tensor *y);
