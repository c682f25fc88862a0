/* Deals the pixels of images out to a batch of smaller ones, or gathers them back, on one or two axes of
 * space. Most such pairs become a convolution's dilation, and the rest are copies. */
#pragma once

#include "model/operators/window.h"

typedef struct {
  bool to_batch;
  window window; /* `infer` puts the block in its dilation, and the padding or the crops in its margins */
} batch_blocks_options;

/* After the input come the block, and the padding or the crops. */
extern const node_kind batch_blocks_kind;
