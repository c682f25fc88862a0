/* The operators and the steps of the two convolutions. */
#pragma once

#include "model/operators/layers/packing.h"

kern_status create_dense(kern_context *ctx, const kern_conv_desc *desc, bool rounds_once,
                         owned_operator *made);
kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *desc, owned_operator *made);

typedef struct {
  const packed_layer *packed;
  const window *window;     /* with the padding for these sizes */
  tensor *x, *residual, *y; /* x has four axes, and the residual may be NULL */
  bool has_own_rows;        /* its pixels have nothing to do with each other, as the rows of a batch */
  /* These two are set for each step. */
  size_t group;
  const kern_conv_desc *description; /* NULL unless steps are described */
} convolution_request;

kern_status add_layer_steps(planner *p, convolution_request c);

static inline void *operator_of(const convolution_request *c) { return c->packed->groups[c->group].op; }

/* ---- For the steps of dense layers. Their items are pixels, or else groups of channels ---- */

bool is_split_by_channels(const planner *p, const convolution_request *c, bool is_winograd);

/* All but the function, the kernel and the details. The inputs are x and the residual. */
step_request dense_request(const convolution_request *c, const window_step *w, bool by_channels,
                           operand inputs[2], operand *output);

typedef struct {
  span pixels, channels;
} dense_share;

static inline dense_share share_of_items(const window_step *w, bool by_channels, span items) {
  const size_t channels = w->image.shape->output_channels;
  if (!by_channels) return (dense_share){items, {0, channels}};
  return (dense_share){{0, w->batch * w->image.output_height * w->image.output_width},
                       {items.begin * KERN_POINTWISE_CHANNEL_STEP,
                        min_size(items.end * KERN_POINTWISE_CHANNEL_STEP, channels)}};
}
