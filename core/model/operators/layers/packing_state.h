/* A layer while it is being packed. */
#pragma once

#include "model/operators/layers/layer_weights.h"
#include "model/operators/layers/packing.h"

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const layer_request *request;
  tensor *x, *y, *weights, *bias, *residual, *slopes;
  const layer_epilogue *epilogue;
  layer_form form;
  kern_conv_desc group_desc; /* without what it points to */
  kern_requantize_desc requantize;
  size_t groups, channels, depth; /* the outputs of all groups, and the weights of each */
  size_t merged;                  /* how many of the node's groups each of these is */
  const void *method;             /* conv_method() */
  /* These are made only if no program has packed it before. */
  layer_weights to_pack, unmerged;
  const void *channel_slopes;
  double *units; /* of 8-bit sums: the real value of one step, for each channel */
  arena copies;  /* of the weights, on their way to being packed */
} layer;

/* packing_identity.c: under which a store keeps it. */
kern_status identify_packing(layer *l, operator_key *key);
