/* A layer while it is being packed. */
#pragma once

#include "model/operators/layers/layer_weights.h"
#include "model/operators/layers/packing.h"

/* What the groups of a node share. Most nodes are one group. */
typedef struct {
  const layer_request *request;
  tensor *x, *y, *weights, *bias, *residual, *slopes, *block_scales;
  const layer_epilogue *epilogue;
  layer_form form;
  kern_conv_desc group_desc; /* without what it points to */
  kern_requantize_desc requantize;
  size_t groups, channels, depth; /* the outputs of all groups, and the weights of each */
  size_t merged;                  /* how many of the node's groups each of these is */
  const void *method;             /* conv_method() */
  kern_precision precision;
  bool has_custom_product; /* whose cost the built-in kernels of Winograd's method cannot weigh */
  /* These are made only if no program has packed it before. */
  layer_weights to_pack, unmerged;
  bool stays_transposed; /* they are depth x outputs, as in the file */
  const void *channel_slopes;
  double *units; /* of 8-bit sums: the real value of one step, for each channel */
  arena copies;  /* of the weights, on their way to being packed */
} layer;

/* packing_identity.c: under which a store keeps it. */
kern_status identify_packing(layer *l, operator_key *key);

/* packing_winograd.c: for a dense layer. Sets its method, if another than direct sums is faster. */
void allow_winograd(const planner *p, layer *l);

/* ---- packing_weights.c ---- */

uint64_t bytes_to_pack(const layer *l);
/* Fills in the members that are made only for packing. */
kern_status prepare_to_pack(planner *p, layer *l);

/* ---- packing_product.c ---- */

bool can_be_product(const layer *l);
/* For a dense layer of floats, before its weights are prepared. Sets its precision, and perhaps its form. */
kern_status offer_floats_to_product(const planner *p, layer *l);
/* Makes the product of such a layer, or that of a layer of bytes if one takes it. The form then says so. */
kern_status try_product(const planner *p, layer *l, const kern_conv_desc *layer_desc, owned_operator *made);
