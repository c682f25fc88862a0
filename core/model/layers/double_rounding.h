/* Makes a fully connected layer round as if it multiplied in doubles. */
#pragma once

#include "model/layers/convolution_steps.h"

/* Follows the layer's own step, which rounds once. Most layers turn out to need no step. */
kern_status add_double_rounding(planner *p, const convolution_request *c);
