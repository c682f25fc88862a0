/* Makes the exact results of a quantized product those of multiplying each sum by a double. */
#pragma once

#include "model/plan/planner.h"

/* The caller releases what it has made, even if it fails. */
kern_status create_double_rounding(const kern_conv_desc *layer, owned_operator *made);
/* Follows the step of that layer, which has turned the rows of x into those of y. */
kern_status add_double_rounding(planner *p, const void *rounding, tensor *x, tensor *y);
