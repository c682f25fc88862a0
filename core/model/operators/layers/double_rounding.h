/* Makes the exact results of a quantized product those of multiplying each sum by a double. */
#pragma once

#include "model/plan/planner.h"

/* Follows the step of that layer, which has turned the rows of x into those of y. */
kern_status add_double_rounding(planner *p, const kern_conv_desc *layer, tensor *x, tensor *y);
