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

/* ---- For the steps of dense layers ---- */

/* A step's items are its pixels, unless threads share out the channels too. An item is then one grain of the
 * channels, on one piece of the pixels. */
typedef struct {
  size_t pixel_pieces; /* or 0 */
  size_t pixel_grain, channel_grain;
} dense_split;

dense_split split_for(const planner *p, const convolution_request *c, size_t pixel_grain,
                      size_t channel_grain, bool is_winograd);

/* Those of a layer of that shape. */
window_step windows_of(const convolution_request *c, const kern_shape *shape);

/* All but the function, the kernel and the details. The inputs are x and the residual. */
step_request dense_request(const convolution_request *c, const window_step *w, dense_split split,
                           operand inputs[2], operand *output);

typedef struct {
  span pixels, channels;
} dense_share;

/* Takes as many of the items as have the same pixels. */
dense_share take_share(const window_step *w, const dense_split *split, span *items);
