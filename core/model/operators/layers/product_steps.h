/* The step of a layer that is a product. Its rows are the layer's pixels, or else copies of their patches. */
#pragma once

#include "model/operators/layers/convolution_steps.h"

kern_status add_product_step(planner *p, const convolution_request *c);
