/* A layer while it is being packed and added. */
#pragma once

#include "model/operators/layers/layer_weights.h"

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const layer_request *request;
  tensor *y, *weights, *bias, *residual, *slopes;
  const layer_epilogue *epilogue;
  kern_conv_desc group_desc; /* of one group, without what it points to */
  kern_requantize_desc requantize;
  size_t groups, channels, depth; /* the outputs of all groups, and the weights of each */
  size_t merged;                  /* how many of the node's groups each of these is */
  bool is_dynamic;
  const void *method; /* conv_method() */
  /* These are made only if some group has to be packed. */
  layer_weights to_pack, unmerged;
  const void *channel_slopes;
  double *units; /* of 8-bit sums: the real value of one step, for each channel */
  arena copies;  /* of the weights, on their way to being packed */
} layer;

/* An operator needs to know only the larger padding along each axis. That is mostly the same for images of
 * all sizes, which can then share it. */
static inline kern_conv_desc with_even_padding(kern_conv_desc d) {
  d.pad_top = d.pad_bottom = (uint32_t)max_size(d.pad_top, d.pad_bottom);
  d.pad_left = d.pad_right = (uint32_t)max_size(d.pad_left, d.pad_right);
  return d;
}

/* layer_key.c: under which the model's plans share the packed group from that channel on. */
kern_status key_of(layer *l, size_t first_channel, operator_key *key);
