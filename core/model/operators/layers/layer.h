/* What nodes with weights share: their inputs, and what rewrites fuse with them. */
#pragma once

#include "model/operators/clamp.h"
#include "model/operators/window.h"

/* A node always has all of these. Those after the weights may be NULL, and those from the residual to the
 * shifts come from rewrites. The residual may have fewer channels than a float output. The others of those
 * are lists of floats, with one value for all channels or one for each. */
enum {
  WEIGHTS_INPUT = 1,
  BIAS_INPUT,
  RESIDUAL_INPUT,
  SLOPES_INPUT,
  OUTPUT_FACTORS_INPUT, /* of the sums, before the bias */
  INPUT_FACTORS_INPUT,  /* the layer reads x * factors + shifts. It then has one group, or is depthwise */
  INPUT_SHIFTS_INPUT,
  /* Of a fully connected layer whose weights are integers under floats: one for each block of the weights, in
   * the same order, or one for all. The zero points may be NULL, and their rows may be longer. */
  BLOCK_SCALES_INPUT,
  BLOCK_ZERO_POINTS_INPUT,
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
  /* With 8-bit weights under floats: the whole input is rounded with one scale, and not each row or image
   * with its own. */
  bool shares_scale;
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
