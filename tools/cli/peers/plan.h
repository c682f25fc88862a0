/* A convolution in the terms that both peer libraries take. */
#pragma once

#include "cli/bench/peer.h"

typedef struct {
  kern_type type;
  size_t batch, size[2], output_size[2], groups, inputs, outputs; /* channels in all groups together */
  uint32_t taps[2], stride[2], dilation[2], pad_before[2], pad_after[2];
  bool depthwise; /* weights are [height][width][outputs]; otherwise [outputs][height][width][inputs] */
  const void *weights, *bias;
  const double *scales;
  int32_t input_zero_point, output_zero_point;
  bool clamp;
  float min, max;
} convolution;

convolution convolution_of_problem(const problem *p);
convolution convolution_of_layer(const layer *l);
/* Release with free(). */
float *convolution_float_scales(const convolution *c);
