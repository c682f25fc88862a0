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

/* ---- For the steps of dense layers. Their items are pixels, or else groups of channels ---- */

/* `wanted` if threads are to share out the channels, and else 0. */
size_t channel_step_for(const planner *p, const convolution_request *c, size_t wanted, bool is_winograd);

/* Those of a layer of that shape. */
window_step windows_of(const convolution_request *c, const kern_shape *shape);

/* All but the function, the kernel and the details. The inputs are x and the residual. The items are pixels,
 * unless `channel_step` says how many channels each is. */
step_request dense_request(const convolution_request *c, const window_step *w, size_t channel_step,
                           operand inputs[2], operand *output);

typedef struct {
  span pixels, channels;
} dense_share;

static inline dense_share share_of_items(const window_step *w, size_t channel_step, span items) {
  const size_t channels = w->image.shape->output_channels;
  if (channel_step == 0) return (dense_share){items, {0, channels}};
  return (dense_share){{0, w->batch * w->image.output_height * w->image.output_width},
                       {items.begin * channel_step, min_size(items.end * channel_step, channels)}};
}
