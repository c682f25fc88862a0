#include "testkit/network.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  network *net;
  rng r;
  size_t side, channels, current;
  size_t held; /* the buffer that a residual is waiting in, or `current` */
} builder;

static float *random_floats(size_t count, float bound, rng *r) {
  float *values = checked_calloc(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = bound * random_unit(r);
  return values;
}

static size_t fan_in_of(const layer *l) {
  return l->kind == LAYER_STEM        ? 9 * l->inputs
         : l->kind == LAYER_POINTWISE ? l->inputs
         : l->kind == LAYER_POOL      ? l->side * l->side
                                      : 9;
}

double layer_multiply_adds(const layer *l) {
  return (double)(l->output_side * l->output_side * l->outputs * fan_in_of(l));
}

static void add_layer(builder *b, layer_kind kind, size_t outputs, size_t stride, bool relu6, bool residual) {
  layer *l = &b->net->layers[b->net->count++];
  *l = (layer){kind,  b->side,  b->side / stride, b->channels, outputs, stride,
               relu6, residual, b->current,       0,           NULL,    NULL};
  while (l->to == b->current || l->to == b->held) l->to++;
  if (residual) l->to = b->held;

  const size_t fan_in = fan_in_of(l);
  /* He's scaling keeps the variance level: doubled before a ReLU, and damped on a residual branch. */
  const float gain = relu6 ? 2.0f : residual ? 0.25f : 1.0f;
  l->weights = random_floats(fan_in * outputs, sqrtf(3 * gain / (float)fan_in), &b->r);
  l->bias = random_floats(outputs, kind == LAYER_POOL ? 0 : 0.05f, &b->r);
  for (size_t i = 0; kind == LAYER_POOL && i < fan_in * outputs; i++) l->weights[i] = 1 / (float)fan_in;

  const size_t floats = l->output_side * l->output_side * outputs;
  if (floats > b->net->buffer_floats) b->net->buffer_floats = floats;
  if (b->held == b->current && kind != LAYER_POINTWISE) b->held = l->to;
  b->side = l->output_side;
  b->channels = outputs;
  b->current = l->to;
}

static void add_v1_body(builder *b) {
  static const size_t blocks[][2] = {{64, 1},  {128, 2}, {128, 1}, {256, 2}, {256, 1},  {512, 2}, {512, 1},
                                     {512, 1}, {512, 1}, {512, 1}, {512, 1}, {1024, 2}, {1024, 1}};
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    add_layer(b, LAYER_DEPTHWISE, b->channels, blocks[i][1], true, false);
    add_layer(b, LAYER_POINTWISE, blocks[i][0], 1, true, false);
    b->held = b->current;
  }
}

static void add_v2_body(builder *b) {
  static const struct {
    size_t expansion, outputs, repeats, stride;
  } stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  for (size_t s = 0; s < COUNT_OF(stages); s++)
    for (size_t i = 0; i < stages[s].repeats; i++) {
      b->held = b->current;
      if (stages[s].expansion > 1)
        add_layer(b, LAYER_POINTWISE, b->channels * stages[s].expansion, 1, true, false);
      add_layer(b, LAYER_DEPTHWISE, b->channels, i == 0 ? stages[s].stride : 1, true, false);
      add_layer(b, LAYER_POINTWISE, stages[s].outputs, 1, false, i > 0);
    }
  add_layer(b, LAYER_POINTWISE, 1280, 1, true, false);
}

network *network_create(int version, size_t side, uint64_t seed) {
  builder b = {
      .net = checked_calloc(1, sizeof(network)), .r = {seed}, .side = side, .channels = IMAGE_CHANNELS};
  b.net->name = version == 1 ? "mobilenet_v1" : "mobilenet_v2";
  b.net->image = random_floats(side * side * IMAGE_CHANNELS, 1, &b.r);
  add_layer(&b, LAYER_STEM, 32, 2, true, false);
  (version == 1 ? add_v1_body : add_v2_body)(&b);
  add_layer(&b, LAYER_POOL, b.channels, b.side, false, false);
  add_layer(&b, LAYER_POINTWISE, CLASSES, 1, false, false);
  return b.net;
}

void network_destroy(network *net) {
  for (size_t i = 0; i < net->count; i++) {
    free(net->layers[i].weights);
    free(net->layers[i].bias);
  }
  free(net->image);
  free(net);
}

problem layer_problem(const layer *l) {
  const uint32_t stride = (uint32_t)l->stride;
  problem p =
      l->kind == LAYER_STEM        ? square_conv(KERN_TYPE_F32, l->side, l->inputs, l->outputs, 3, stride, 1)
      : l->kind == LAYER_POINTWISE ? square_conv(KERN_TYPE_F32, l->side, l->inputs, l->outputs, 1, 1, 0)
      : l->kind == LAYER_POOL      ? square_dwconv(KERN_TYPE_F32, l->side, l->inputs, (uint32_t)l->side, 1, 0)
                                   : square_dwconv(KERN_TYPE_F32, l->side, l->inputs, 3, stride, 1);
  p.layer.weights = l->weights;
  p.layer.bias = l->bias;
  p.layer.clamp = l->relu6;
  p.layer.max = 6;
  return p;
}
