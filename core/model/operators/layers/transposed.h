/* Transposed convolution of images, dense or depthwise: each input pixel adds its products to a window of the
 * output, and neighbouring pixels' windows are a stride apart. */
#pragma once

#include "model/operators/layers/convolution.h"

/* Its options are a convolution's. The weights are outputs x height x width x the inputs of
 * one group. After a layer's inputs comes the output's shape. The padding is that of the convolution which
 * would turn such an output back, unless it has its own in the window's `before`, as it must with dilation. A
 * loose shape gives way wherever it does not fit the input. */
enum { OUTPUT_SHAPE_INPUT = LAYER_INPUTS, TRANSPOSED_INPUTS };

extern const node_kind transposed_kind;
