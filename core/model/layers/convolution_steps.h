/* The steps of the two convolutions. */
#pragma once

#include "model/plan.h"

typedef struct {
  const kern_conv_desc *desc, *shown; /* of one group; the second is without what it points to */
  tensor *x, *residual, *y;           /* x has four axes, and the residual may be NULL */
  size_t group, depth;                /* the weights of one output channel */
} convolution_request;

kern_status add_dense_step(planner *p, const convolution_request *c, bool rounds_once);
kern_status add_depthwise_step(planner *p, const convolution_request *c);
