/* The operators and the steps of the two convolutions. */
#pragma once

#include "model/operators/window.h"

kern_status create_dense(kern_context *ctx, const kern_conv_desc *desc, bool rounds_once,
                         owned_operator *made);
kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *desc, owned_operator *made);

typedef struct {
  const kern_conv_desc *desc; /* of one group, without what it points to */
  tensor *x, *residual, *y;   /* x has four axes, and the residual may be NULL */
  size_t group, depth;        /* the weights of one output channel */
  void *op;                   /* it may have been made with more padding */
  owned_operator owned;
  bool is_merged; /* `op` is then a merged_conv */
} convolution_request;

static inline kern_status release_on_failure(const convolution_request *c, kern_status status) {
  if (status != KERN_OK) release_owned(c->owned);
  return status;
}

kern_status add_dense_step(planner *p, const convolution_request *c);
kern_status add_depthwise_step(planner *p, const convolution_request *c);

/* ---- For the steps of dense layers. Their items are pixels, or else groups of channels ---- */

bool splits_channels(const planner *p, const convolution_request *c);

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
