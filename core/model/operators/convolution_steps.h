/* The operators and the steps of the two convolutions. */
#pragma once

#include "model/plan/planner.h"

kern_status create_dense(kern_context *ctx, const kern_conv_desc *desc, bool rounds_once,
                         owned_operator *made);
kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *desc, owned_operator *made);

typedef struct {
  const kern_conv_desc *desc; /* of one group, without what it points to */
  tensor *x, *residual, *y;   /* x has four axes, and the residual may be NULL */
  size_t group, depth;        /* the weights of one output channel */
  void *op;                   /* it may have been made with more padding */
  owned_operator owned;
} convolution_request;

kern_status add_dense_step(planner *p, const convolution_request *c);
kern_status add_depthwise_step(planner *p, const convolution_request *c);
