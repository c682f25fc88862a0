/* The operators and the steps of the two convolutions. */
#pragma once

#include "model/operators/layers/packing.h"
#include "operators/conv.h"

kern_status create_dense(kern_context *ctx, const kern_conv_desc *desc, conv_arithmetic how,
                         owned_operator *made);
kern_status create_depthwise(kern_context *ctx, const kern_conv_desc *desc, owned_operator *made);

typedef struct {
  const packed_layer *packed;
  const window *window;     /* with the padding for these sizes */
  tensor *x, *residual, *y; /* x has four axes, and the residual may be NULL */
  bool has_own_rows;        /* its pixels have nothing to do with each other, as the rows of a batch */
  kern_function curve;      /* 0, or for a product of floats, what follows its epilogue */
  /* These two are set for each step. */
  size_t group;
  const kern_conv_desc *description; /* NULL unless steps are described */
} convolution_request;

kern_status add_layer_steps(planner *p, convolution_request c);

static inline void *operator_of(const convolution_request *c) { return c->packed->groups[c->group].op; }

static inline size_t pixel_count(const tensor *t) { return element_count(t) / last_dim(t); }

static inline step_request request_for(const convolution_request *c) {
  enum { PIXEL_WORK = 256 }; /* of starting on one, at worst */
  return (step_request){.multiply_adds =
                            (uint64_t)pixel_count(c->y) * c->packed->group.output_channels * c->packed->depth,
                        .folding_work = PIXEL_WORK * (uint64_t)pixel_count(c->y),
                        .layer = c->description};
}
