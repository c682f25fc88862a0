/* Float layers with 8-bit weights. One step turns the input into bytes, with scales that fit the values of
 * that run, and another multiplies those in integers. */
#pragma once

#include "model/operators/convolution_steps.h"

/* `desc` is of a float layer, but its weights are S8. There is a scale for each output, or one for all. */
kern_status create_dynamic(kern_context *ctx, const kern_conv_desc *desc, const scale_list *weight_scales,
                           owned_operator *made);

/* Each image gets a scale, or with `scales_pixels` each pixel. */
kern_status add_dynamic_steps(planner *p, const convolution_request *c, bool scales_pixels);
