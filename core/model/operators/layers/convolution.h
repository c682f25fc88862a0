/* Convolution of images, dense, in groups or depthwise. */
#pragma once

#include "model/operators/layers/layer.h"

/* Dense weights are outputs x height x width x the inputs of one group. Depthwise ones are 1 x height x width
 * x outputs. */
typedef struct {
  layer_epilogue epilogue;
  window window; /* `infer` sets its taps */
  bool is_depthwise;
  bool has_loose_shape, has_own_padding; /* see transposed.h */
} convolution_options;

extern const node_kind convolution_kind;

/* Of such a node, or of a transposed one. */
static inline const convolution_options *convolution_of(const node *n) { return n->options; }
