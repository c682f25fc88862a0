#include "cli/bench/layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SQUARE(side, channels, taps, step)                                                                   \
  {                                                                                                          \
    side, side, channels, {taps, taps}, .stride = { step, step }                                             \
  }

static const layer_shape mobilenet_set[] = {
    SQUARE(112, 32, 3, 1), SQUARE(112, 64, 3, 2), SQUARE(56, 128, 3, 1),
    SQUARE(56, 128, 3, 2), SQUARE(28, 256, 3, 1), SQUARE(28, 256, 3, 2),
    SQUARE(14, 512, 3, 1), SQUARE(14, 512, 3, 2), SQUARE(7, 1024, 3, 1), /* V1 */
    SQUARE(112, 96, 3, 2), SQUARE(56, 144, 3, 1), SQUARE(56, 144, 3, 2),
    SQUARE(28, 192, 3, 1), SQUARE(28, 192, 3, 2), SQUARE(14, 384, 3, 1),
    SQUARE(14, 576, 3, 1), SQUARE(14, 576, 3, 2), SQUARE(7, 960, 3, 1), /* V2 */
};

static const layer_shape large_set[] = {
    SQUARE(56, 144, 5, 2),
    SQUARE(28, 240, 5, 1),
    SQUARE(14, 672, 5, 1),
    SQUARE(7, 1152, 5, 1), /* EfficientNet */
    SQUARE(56, 96, 7, 1),
    SQUARE(14, 384, 7, 1),
    SQUARE(7, 768, 7, 1),                      /* ConvNeXt */
    {33, 33, 960, {3, 3}, .dilation = {2, 2}}, /* DeepLab */
    {1, 250, 256, .taps = {1, 31}},            /* Conformer */
    {1, 512, 1536, .taps = {1, 4}},            /* Mamba */
};

static const layer_shape other_set[] = {
    SQUARE(112, 16, 3, 1),
    SQUARE(112, 16, 3, 2),
    SQUARE(56, 72, 3, 1),
    SQUARE(56, 72, 5, 2),
    SQUARE(28, 120, 5, 1),
    SQUARE(14, 184, 3, 1),
    SQUARE(14, 672, 5, 2), /* MobileNetV3 */
    SQUARE(56, 24, 3, 2),
    SQUARE(28, 58, 3, 1),
    SQUARE(14, 116, 3, 1),
    SQUARE(7, 232, 3, 1), /* ShuffleNetV2 */
    SQUARE(64, 24, 3, 1),
    SQUARE(32, 36, 3, 1),
    SQUARE(16, 88, 5, 2), /* BlazeFace */
    {25, 5, 64, .taps = {3, 3}},
    {13, 5, 172, .taps = {3, 3}},                                       /* DS-CNN */
    {49, 40, 1, {10, 8}, {2, 2}, .multiplier = 8, .padding = PAD_SAME}, /* keyword spotting */
    {45, 80, 8, .taps = {3, 3}},
};

static const layer_shape sweep_set[] = {
    SQUARE(28, 4, 3, 1),
    SQUARE(28, 8, 3, 1),
    SQUARE(28, 12, 3, 1),
    SQUARE(28, 16, 3, 1),
    SQUARE(28, 24, 3, 1),
    SQUARE(28, 32, 3, 1),
    SQUARE(28, 33, 3, 1),
    SQUARE(28, 64, 3, 1),
    SQUARE(28, 116, 3, 1),
    SQUARE(28, 128, 3, 1),
    SQUARE(28, 512, 3, 1),
    SQUARE(28, 64, 2, 1),
    SQUARE(28, 64, 4, 1),
    SQUARE(28, 8, 5, 1),
    SQUARE(28, 24, 5, 1),
    SQUARE(28, 64, 5, 1),
    SQUARE(28, 116, 5, 1),
    SQUARE(28, 64, 7, 1),
    SQUARE(28, 64, 9, 1),
    SQUARE(28, 64, 11, 1),
    SQUARE(28, 64, 13, 1),
    SQUARE(28, 64, 31, 1),
    {28, 28, 32, {3, 3}, .multiplier = 2},
};

/* Each layer, then ten times its area, then ten times its batch. */
static const layer_shape scaling_set[] = {
    SQUARE(56, 64, 3, 1),  {140, 224, 64, .taps = {3, 3}}, {56, 56, 64, {3, 3}, .batch = 10},
    SQUARE(28, 240, 5, 1), {70, 112, 240, .taps = {5, 5}}, {28, 28, 240, {5, 5}, .batch = 10},
};

problem dwconv_problem(const layer_shape *shape, kern_type type, kern_requantize_scheme scheme) {
  problem p = {.op = KERN_OPERATOR_DWCONV,
               .batch = or_default(shape->batch, 1),
               .height = shape->height,
               .width = shape->width};
  const int32_t zero_point = type == KERN_TYPE_S8 ? INT8_MIN : 0; /* as after a ReLU in a trained model */
  uint32_t before[2] = {0}, after[2] = {0};
  for (size_t i = 0; i < 2; i++) {
    const uint32_t dilation = (uint32_t)or_default(shape->dilation[i], 1);
    if (shape->padding == PAD_HALF) before[i] = after[i] = shape->taps[i] / 2 * dilation;
    if (shape->padding == PAD_CAUSAL) before[i] = (shape->taps[i] - 1) * dilation;
  }
  p.layer =
      (kern_dwconv_desc){.type = type,
                         .channels = shape->channels,
                         .multiplier = shape->multiplier,
                         .kernel_height = shape->taps[0],
                         .kernel_width = shape->taps[1],
                         .stride_height = shape->stride[0],
                         .stride_width = shape->stride[1],
                         .dilation_height = shape->dilation[0],
                         .dilation_width = shape->dilation[1],
                         .padding = shape->padding == PAD_SAME ? KERN_PADDING_SAME : KERN_PADDING_EXPLICIT,
                         .pad_top = before[0],
                         .pad_left = before[1],
                         .pad_bottom = after[0],
                         .pad_right = after[1],
                         .clamp = type == KERN_TYPE_F32,
                         .max = 6,
                         .input_zero_point = zero_point,
                         .weight_zero_point = type == KERN_TYPE_U8 ? 128 : 0};
  if (type != KERN_TYPE_F32)
    p.requantize = (kern_requantize_desc){.scheme = scheme,
                                          .type = type,
                                          .scale = 0.008 / sqrt((double)shape->taps[0] * shape->taps[1]),
                                          .channels = shape->channels * or_default(shape->multiplier, 1),
                                          .zero_point = zero_point};
  return p;
}

static kern_requantize_scheme scheme_of(const settings *s) {
  if (s->scheme >= 0 && s->type == KERN_TYPE_F32) usage_error("--scheme needs --type s8 or u8");
  return s->scheme < 0 ? KERN_REQUANTIZE_FP32 : (kern_requantize_scheme)s->scheme;
}

void add_dwconv_layers(const settings *s, problem_list *list) {
  const struct {
    const char *name;
    const layer_shape *layers;
    size_t count;
  } sets[] = {{"mobilenet", mobilenet_set, COUNT_OF(mobilenet_set)},
              {"large", large_set, COUNT_OF(large_set)},
              {"other", other_set, COUNT_OF(other_set)},
              {"sweep", sweep_set, COUNT_OF(sweep_set)},
              {"scaling", scaling_set, COUNT_OF(scaling_set)}};
  size_t set = 0;
  while (s->set && strcmp(sets[set].name, s->set) != 0)
    if (++set == COUNT_OF(sets))
      usage_error("--set is \"%s\"; it must be one of: mobilenet large other sweep scaling", s->set);
  for (size_t i = 0; i < (s->shape.channels ? 1 : sets[set].count); i++)
    list->items[list->count++] =
        dwconv_problem(s->shape.channels ? &s->shape : &sets[set].layers[i], s->type, scheme_of(s));
}

problem as_dense(problem p, size_t outputs) {
  p.op = KERN_OPERATOR_CONV;
  p.outputs = outputs;
  p.requantize.scale /= sqrt((double)p.layer.channels);
  if (p.requantize.channels) p.requantize.channels = outputs;
  return p;
}

static problem conv_problem(const settings *s, const layer_shape *shape, size_t outputs) {
  problem p = dwconv_problem(shape, s->type, scheme_of(s));
  return as_dense(p, outputs);
}

/* In f32 it is the pointwise operator, and otherwise a 1x1 convolution. */
static problem pointwise_problem(const settings *s, size_t height, size_t width, size_t inputs,
                                 size_t outputs) {
  if (s->type != KERN_TYPE_F32)
    return conv_problem(s, &(layer_shape){height, width, inputs, .taps = {1, 1}}, outputs);
  return (problem){
      .op = KERN_OPERATOR_POINTWISE,
      .n = height * width,
      .pointwise = {.input_channels = inputs, .output_channels = outputs, .clamp = true, .max = 6}};
}

void add_pointwise_layers(const settings *s, problem_list *list) {
  /* Side, inputs and outputs of the distinct 1x1 layers of MobileNetV1, and then of V2. */
  static const size_t layers[][3] = {
      {112, 32, 64},  {56, 64, 128},  {56, 128, 128},  {28, 128, 256},  {28, 256, 256}, {14, 256, 512},
      {14, 512, 512}, {7, 512, 1024}, {7, 1024, 1024}, {1, 1024, 1000}, {112, 32, 16},  {112, 16, 96},
      {56, 96, 24},   {56, 24, 144},  {56, 144, 24},   {28, 144, 32},   {28, 32, 192},  {28, 192, 32},
      {14, 192, 64},  {14, 64, 384},  {14, 384, 64},   {14, 384, 96},   {14, 96, 576},  {14, 576, 96},
      {7, 576, 160},  {7, 160, 960},  {7, 960, 160},   {7, 960, 320},   {7, 320, 1280}, {1, 1280, 1000}};
  const layer_shape *own = &s->shape;
  if (own->channels)
    list->items[list->count++] =
        pointwise_problem(s, own->height, own->width, own->channels, or_default(s->outputs, own->channels));
  for (size_t i = 0; !own->channels && i < COUNT_OF(layers); i++)
    list->items[list->count++] = pointwise_problem(s, layers[i][0], layers[i][0], layers[i][1], layers[i][2]);
}

void add_conv_layers(const settings *s, problem_list *list) {
  static const struct {
    const char *set;
    layer_shape shape;
    size_t outputs;
  } layers[] = {
      {"first", SQUARE(224, 3, 3, 2), 32},                              /* MobileNetV1 and V2 */
      {"first", SQUARE(224, 3, 3, 2), 16},                              /* MobileNetV3 */
      {"first", SQUARE(224, 3, 3, 2), 24},                              /* hand landmarks */
      {"first", SQUARE(96, 3, 3, 2), 8},                                /* visual wake words */
      {"first", SQUARE(96, 1, 3, 2), 8},                                /* person detection */
      {"first", SQUARE(128, 3, 5, 2), 24},                              /* face detection */
      {"first", SQUARE(192, 3, 5, 2), 32},                              /* palm detection */
      {"first", {49, 10, 1, {10, 4}, {2, 2}, .padding = PAD_SAME}, 64}, /* keyword spotting */
      {"narrow", SQUARE(48, 8, 1, 1), 16},
      {"narrow", SQUARE(24, 16, 1, 1), 32},
      {"narrow", SQUARE(64, 24, 1, 1), 24},
      {"narrow", SQUARE(28, 120, 1, 1), 40},
      {"narrow", SQUARE(96, 32, 1, 1), 8},
      {"narrow", SQUARE(32, 16, 3, 1), 16},
      {"resnet", SQUARE(224, 3, 7, 2), 64},
      {"resnet", SQUARE(56, 64, 3, 1), 64},
      {"resnet", SQUARE(56, 64, 3, 2), 128},
      {"resnet", SQUARE(28, 128, 3, 1), 128},
      {"resnet", SQUARE(14, 256, 3, 1), 256},
      {"resnet", SQUARE(7, 512, 3, 1), 512},
  };
  const size_t before = list->count;
  if (s->shape.channels)
    list->items[list->count++] = conv_problem(s, &s->shape, or_default(s->outputs, s->shape.channels));
  for (size_t i = 0; !s->shape.channels && i < COUNT_OF(layers); i++)
    if (strcmp(layers[i].set, s->set ? s->set : "first") == 0)
      list->items[list->count++] = conv_problem(s, &layers[i].shape, layers[i].outputs);
  if (list->count == before)
    usage_error("--set is \"%s\"; for conv it must be one of: first narrow resnet", s->set);
}

void add_given_layer(const settings *s, problem_list *list) {
  (!s->outputs ? add_dwconv_layers : s->has_window ? add_conv_layers : add_pointwise_layers)(s, list);
}

problem given_layer(const settings *s) {
  problem_list *list = checked_calloc(1, sizeof *list);
  add_given_layer(s, list);
  const problem p = list->items[0];
  free(list);
  if (problem_fault(&p)) usage_error("%s", problem_fault(&p));
  return p;
}
