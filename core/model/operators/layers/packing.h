/* Packs the weights of a layer, which compiling does. A model's programs share what is packed from the file's
 * own weights. */
#pragma once

#include "model/operators/layers/layer.h"
#include "model/plan/copy.h"

/* The node as a convolution. Its input and its output need shapes only if its window has several taps. */
typedef struct {
  const node *node;
  size_t inputs, outputs; /* channels */
  const window *window;
  bool is_depthwise;
  bool rounds_as_double; /* its sums are multiplied by all 53 bits of their scale */
  /* NULL, or how to read the node's weights in the order that a convolution stores them. Then it is one
   * group. */
  const copy_pattern *arrangement;
  /* Not 0 for a phase of a transposed convolution, which is dense or depthwise and has direct sums. Its
   * channels are those of so many of the output's pixels. */
  size_t pixels_together;
  size_t block_size; /* this and the next are as for a fully connected layer */
  bool allows_8_bits;
} layer_request;

/* The operators are of the types kern_conv, merged_conv, kern_dwconv, dynamic_conv and product. */
typedef enum { DENSE_LAYER, MERGED_LAYER, DEPTHWISE_LAYER, DYNAMIC_LAYER, PRODUCT_LAYER } layer_form;

/* It serves images of any size, with up to the padding that was asked for on either side. */
typedef struct {
  layer_form form;
  bool shares_scale;       /* as its epilogue says */
  kern_conv_desc group;    /* one group, without what it points to. Reports of steps show it */
  size_t depth;            /* the weights of one output channel */
  owned_operator rounding; /* a double_rounding, if that is needed */
  size_t group_count;
  owned_operator groups[];
} packed_layer;

/* The result lasts as long as the planner's store. */
kern_status pack_layer(planner *p, const layer_request *request, const packed_layer **packed);
