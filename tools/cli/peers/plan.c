#include "cli/peers/plan.h"

convolution convolution_of_problem(const problem *p) {
  const kern_dwconv_desc *d = &p->layer;
  const kern_pointwise_desc *pw = &p->pointwise;
  if (p->op == KERN_OPERATOR_POINTWISE)
    return (convolution){.batch = 1,
                         .size = {1, p->n},
                         .output_size = {1, p->n},
                         .groups = 1,
                         .inputs = pw->input_channels,
                         .outputs = pw->output_channels,
                         .taps = {1, 1},
                         .stride = {1, 1},
                         .dilation = {1, 1},
                         .weights = pw->weights,
                         .bias = pw->bias,
                         .clamp = pw->clamp,
                         .min = pw->min,
                         .max = pw->max};
  const bool depthwise = p->op == KERN_OPERATOR_DWCONV;
  convolution c = {.type = d->type,
                   .batch = p->batch,
                   .size = {p->height, p->width},
                   .output_size = {layer_output_side(p, true), layer_output_side(p, false)},
                   .groups = depthwise ? d->channels : 1,
                   .inputs = d->channels,
                   .outputs = problem_output_layout(p).length,
                   .taps = {d->kernel_height, d->kernel_width},
                   .stride = {d->stride_height, d->stride_width},
                   .dilation = {d->dilation_height, d->dilation_width},
                   .pad_after = {d->pad_bottom, d->pad_right},
                   .depthwise = depthwise,
                   .weights = d->weights,
                   .bias = d->bias,
                   .scales = p->requantize.scales,
                   .input_zero_point = d->input_zero_point,
                   .output_zero_point = p->requantize.zero_point,
                   .clamp = d->clamp,
                   .min = d->min,
                   .max = d->max};
  for (size_t i = 0; i < 2; i++) {
    c.stride[i] = (uint32_t)or_default(c.stride[i], 1);
    c.dilation[i] = (uint32_t)or_default(c.dilation[i], 1);
    c.pad_before[i] = (uint32_t)layer_pad_before(p, i == 0);
    const size_t covered = (c.output_size[i] - 1) * c.stride[i] + (size_t)(c.taps[i] - 1) * c.dilation[i] + 1;
    if (d->padding == KERN_PADDING_SAME && covered > c.size[i])
      c.pad_after[i] = (uint32_t)(covered - c.size[i]) - c.pad_before[i];
  }
  return c;
}

convolution convolution_of_layer(const layer *l) {
  const uint32_t pad = l->kind != LAYER_POINTWISE, taps = 2 * pad + 1, stride = (uint32_t)l->stride;
  const bool depthwise = l->kind == LAYER_DEPTHWISE;
  return (convolution){.batch = 1,
                       .size = {l->side, l->side},
                       .output_size = {l->output_side, l->output_side},
                       .groups = depthwise ? l->inputs : 1,
                       .inputs = l->inputs,
                       .outputs = l->outputs,
                       .taps = {taps, taps},
                       .stride = {stride, stride},
                       .dilation = {1, 1},
                       .pad_before = {pad, pad},
                       .pad_after = {pad, pad},
                       .depthwise = depthwise,
                       .weights = l->weights,
                       .bias = l->bias,
                       .clamp = l->relu6,
                       .max = 6};
}

float *convolution_float_scales(const convolution *c) {
  float *scales = checked_calloc(c->outputs, sizeof *scales);
  for (size_t i = 0; i < c->outputs; i++) scales[i] = (float)c->scales[i];
  return scales;
}
