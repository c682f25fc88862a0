/* What nodes with weights share: their inputs, what rewrites fuse with them, and their steps. */
#pragma once

#include "model/operators/clamp.h"
#include "model/operators/window.h"
#include "model/plan/copy.h"

/* A node always has all of these. Those after the weights may be NULL, and those after the bias come from
 * rewrites. The residual may have fewer channels than a float output. The rest are lists of floats, with one
 * value for all channels or one for each. */
enum {
  WEIGHTS_INPUT = 1,
  BIAS_INPUT,
  RESIDUAL_INPUT,
  SLOPES_INPUT,
  OUTPUT_FACTORS_INPUT, /* of the sums, before the bias */
  INPUT_FACTORS_INPUT,  /* the layer reads x * factors + shifts. It then has one group, or is depthwise */
  INPUT_SHIFTS_INPUT,
  LAYER_INPUTS
};
#define LAYER_PARAMETERS ((1u << LAYER_INPUTS) - 1 - (1u | 1u << RESIDUAL_INPUT))

/* What follows the sums. It is the start of such a node's options. */
typedef struct {
  float_range clamp;
  kern_activation activation; /* of floats, in place of the clamp */
  /* With an 8-bit residual: the layer's own result, to which that is added. */
  struct {
    quantization q;
    float_range clamp;
  } addend;
  bool has_real_bias; /* it is of floats even if the sums are of integers */
  bool repeats_bias;  /* it may be one value for all channels */
} layer_epilogue;

/* For a format whose bias may be of floats under any weights. It may be NULL. */
static inline layer_epilogue epilogue_with_bias(const tensor *bias) {
  return (layer_epilogue){NO_CLAMP, .has_real_bias = bias && bias->type == KERN_TYPE_F32};
}

static inline layer_epilogue *epilogue_of(const node *n) { return n->options; }

/* The types, the bias and the scales, for weights whose output channels go along that axis. */
kern_status check_weights(const node *n, size_t output_axis);
kern_status refuse_weights_of_shape(const node *n, const extents *weights);
static inline kern_status refuse_weights(const node *n) {
  return refuse_weights_of_shape(n, &n->inputs[WEIGHTS_INPUT]->shape);
}

/* The node as a convolution. */
typedef struct {
  const node *node;
  tensor *x; /* its input, as images */
  const window *window;
  bool is_depthwise;
  bool rounds_as_double; /* its sums are multiplied by all 53 bits of their scale */
  bool has_own_rows;     /* its pixels have nothing to do with each other, as the rows of a batch */
  /* NULL, or how to read the node's weights in the order that a convolution stores them. Then it is one
   * group. */
  const copy_pattern *arrangement;
  size_t pixels_together; /* if not 0, its channels are those of so many of the output's pixels */
} layer_request;

kern_status add_layer(planner *p, const layer_request *request);
/* For a node with steps of its own: makes only the operator, which is a kern_conv or a kern_dwconv. Sets
 * `owned` too, unless the model keeps it. */
kern_status pack_layer(planner *p, const layer_request *request, void **op, owned_operator *owned);

/* A dense float layer of one group, which the model's store keeps. It serves images of any size. */
typedef struct {
  kern_conv_desc desc; /* without what it points to */
  void *op;
  bool is_dynamic;
} packed_layer;

/* It is refused if the store will not keep it. */
kern_status pack_layer_ahead(planner *p, const layer_request *request, packed_layer *made);
/* The node has no weights. The request's window is that of the packing. */
kern_status add_packed_layer(planner *p, const layer_request *request, const packed_layer *packed);
