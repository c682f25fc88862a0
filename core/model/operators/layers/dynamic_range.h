/* Float layers with 8-bit weights. One step turns the input into bytes, with scales that fit the values of
 * that run, and another multiplies those in integers. An input that is S8 already needs only the second. */
#pragma once

#include "model/operators/layers/convolution_steps.h"

enum { MOST_DYNAMIC_DEPTH = INT32_MAX / (128 * 255) }; /* so that the sums fit 32 bits */

/* `desc` is of a float layer, but its weights are S8. There is a scale for each output, or one for all. */
kern_status create_dynamic(kern_context *ctx, const kern_conv_desc *desc, const scale_list *weight_scales,
                           owned_operator *made);

/* Each image gets a scale, or each pixel if those are rows of their own. */
kern_status add_dynamic_steps(planner *p, const convolution_request *c);
