/* A window that slides over an image, as a problem's `layer` describes it. */
#pragma once

#include "testkit/kit.h"

/* One image, with `pad` pixels of padding on every side. */
problem square_dwconv(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride,
                      uint32_t pad);

/* The same, as a dense convolution. */
problem square_conv(kern_type type, size_t side, size_t inputs, size_t outputs, uint32_t taps,
                    uint32_t stride, uint32_t pad);

/* Along one axis. The side is 0 if the padded image is smaller than the kernel. */
size_t layer_output_side(const problem *p, bool vertical);
size_t layer_pad_before(const problem *p, bool vertical);
layout layer_output_layout(const problem *p, size_t channels);

/* The window of one output pixel. */
typedef struct {
  const problem *p;
  size_t image, top, left; /* which wrap around above and left of the image */
} window_place;

window_place layer_window(const problem *p, size_t output_pixel);
/* The index in the input of the first channel under a tap, or SIZE_MAX on the padding. */
size_t layer_input_at(const window_place *w, size_t ky, size_t kx);

/* The aspects of a shape, for a draw_request. */
enum {
  ASPECT_CHANNELS,
  ASPECT_OUTPUTS,
  ASPECT_TAPS,
  ASPECT_STRIDE,
  ASPECT_DILATION,
  ASPECT_PADDING,
  ASPECT_ARITHMETIC
};

/* Draws all but the channels, which must be set. */
void layer_draw(problem *p, size_t output_channels, const draw_request *request);
kern_shape layer_shape_of(const problem *p, size_t output_channels);
/* The input, the bias, and `weights_each` weights for each output channel. */
void layer_allocate(problem *p, size_t output_channels, size_t weights_each, placement place);
kern_conv_desc conv_desc_of(const problem *p);
void layer_label(const problem *p, FILE *to);
void layer_describe(const problem *p, FILE *to);
