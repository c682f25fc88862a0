/* How the step of a dense layer, in any of its forms, is shared among threads. */
#pragma once

#include "model/operators/layers/convolution_steps.h"

/* A step's items are its pixels, unless threads share out the channels too. An item is then one grain of the
 * channels, on one piece of the pixels. */
typedef struct {
  size_t pixel_pieces; /* or 0 */
  size_t pixel_grain, channel_grain;
} dense_split;

dense_split split_for(const planner *p, const convolution_request *c, size_t pixel_grain,
                      size_t channel_grain, bool is_winograd);

/* Those of a layer of that shape. */
window_step windows_of(const convolution_request *c, const kern_shape *shape);

/* All but the function, the kernel and the details. The inputs are x and the residual. */
step_request dense_request(const convolution_request *c, const window_step *w, dense_split split,
                           operand inputs[2], operand *output);

typedef struct {
  span pixels, channels;
} dense_share;

/* Takes as many of the items as have the same pixels. */
dense_share take_share(const window_step *w, const dense_split *split, span *items);
