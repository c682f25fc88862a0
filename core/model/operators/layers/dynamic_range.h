/* Float layers with 8-bit weights. One step turns the input into bytes, with scales that fit the values of
 * that run, and another multiplies those in integers. An input that is S8 already needs only the second. */
#pragma once

#include "model/operators/layers/convolution_steps.h"

enum { MOST_DYNAMIC_DEPTH = INT32_MAX / (128 * 255) }; /* so that the sums fit 32 bits */

/* `desc` is of a float layer, but its weights are S8. There is a scale for each output, or one for all. */
kern_status create_dynamic(kern_context *ctx, const kern_conv_desc *desc, const scale_list *weight_scales,
                           owned_operator *made);

typedef struct {
  tensor *bytes, *scales;  /* the second are kern_row_scales */
  size_t pixels_per_scale; /* of the layer's output */
} quantized_input;

/* Adds the first step. Each image gets a scale, or each pixel if those are rows of their own, unless all
 * share one. */
kern_status quantize_input(planner *p, const convolution_request *c, quantized_input *q);
/* Adds both, for a DYNAMIC_LAYER. */
kern_status add_dynamic_steps(planner *p, const convolution_request *c);

/* The first step alone, with one scale for the whole tensor. It gives S8, the scale and the zero point. A
 * tensor of zeros gets the scale 1. */
extern const node_kind dynamic_quantize_kind;
