/* MobileNetV1 and V2 in f32, with seeded weights, and how kern runs them. */
#pragma once

#include "testkit/problem.h"

enum { MAX_LAYERS = 56, ACTIVATION_BUFFERS = 3, CLASSES = 1000, IMAGE_CHANNELS = 3, IMAGE_SIDE = 224 };

typedef enum { LAYER_STEM, LAYER_DEPTHWISE, LAYER_POINTWISE, LAYER_POOL } layer_kind;

/* The stem and depthwise layers are 3x3 with a padding of 1. */
typedef struct {
  layer_kind kind;
  size_t side, output_side, inputs, outputs, stride;
  bool relu6;
  bool residual;   /* adds what its output buffer holds */
  size_t from, to; /* activation buffers; the stem reads the image */
  float
      *weights; /* stem: [outputs][3][3][inputs]; depthwise: [3][3][channels]; pointwise: [outputs][inputs] */
  float *bias;
} layer;

typedef struct {
  const char *name;
  float *image; /* NHWC */
  layer layers[MAX_LAYERS];
  size_t count, buffer_floats;
} network;

/* `side` is a multiple of 32, up to IMAGE_SIDE. */
network *network_create(int version, size_t side, uint64_t seed);
void network_destroy(network *net);

double layer_multiply_adds(const layer *l);

/* The operator that does a layer, without data. Pooling is a depthwise convolution. */
problem layer_problem(const layer *l);

typedef struct {
  const network *net;
  kern_dwconv *depthwise[MAX_LAYERS];
  kern_conv *dense[MAX_LAYERS];
  buffer activations[ACTIVATION_BUFFERS];
} inference;

/* On failure too, it must be destroyed. */
kern_status inference_create(const network *net, kern_context *ctx, placement place, inference *made);
kern_status inference_run_layer(const inference *run, size_t index);
kern_status inference_run(const inference *run);
const float *inference_logits(const inference *run);
void inference_destroy(inference *run);
