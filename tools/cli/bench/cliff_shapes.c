#include "cli/bench/cliff_shapes.h"

#include "cli/bench/layers.h"

#include <math.h>

/* Small numbers are as likely as large ones, order for order. */
static size_t draw_size(size_t least, size_t most, rng *r) {
  return (size_t)lround((double)least * pow((double)most / (double)least, 0.5 + 0.5 * random_unit(r)));
}

/* Networks mostly have multiples of 8. */
static size_t draw_usual_channels(size_t most, rng *r) {
  const size_t channels = draw_size(1, most, r);
  return channels > 8 && !one_in(r, 4) ? channels / 8 * 8 : channels;
}

static layer_shape draw_layer(bool is_dense, size_t outputs, rng *r) {
  enum { ELEMENTS = 60000, MULTIPLY_ADDS = 8000000 };
  static const uint32_t sides[] = {1, 3, 3, 3, 3, 5, 5, 7};
  const bool is_signal = one_in(r, 4);
  const uint32_t side = RANDOM_ITEM(r, sides), stride = one_in(r, 3) ? 2 : 1;
  layer_shape l = {.channels = draw_usual_channels(is_dense ? 128 : 512, r),
                   .taps = {side, side},
                   .stride = {stride, stride},
                   .dilation = {1, 1},
                   .multiplier = !is_dense && one_in(r, 8) ? random_between(r, 2, 8) : 1};
  if (side == 1 && !is_dense) l.taps[0] = l.taps[1] = 3;
  if (is_signal) {
    l.taps[0] = l.stride[0] = 1;
    l.taps[1] = (uint32_t)draw_size(2, is_dense || l.channels > 8 ? 32 : 1024, r);
    if (l.channels <= 8 && one_in(r, 2)) l.stride[1] = random_between(r, 1, 8);
  }
  const double each =
      (double)l.taps[0] * l.taps[1] * (double)l.channels * (double)(is_dense ? outputs : l.multiplier);
  const double pixels = fmax(49, fmin(ELEMENTS / (double)l.channels, MULTIPLY_ADDS / each));
  l.width = draw_size(1, 2, r) * (size_t)(is_signal ? pixels : sqrt(pixels));
  l.height = is_signal ? 1 : l.width;
  return l;
}

static problem layer_problem(const layer_shape *l, size_t outputs, kern_type type) {
  const problem p = dwconv_problem(l, type, KERN_REQUANTIZE_FP32);
  return outputs ? as_dense(p, outputs) : p;
}

static layer_shape turned(layer_shape l) {
  return (layer_shape){l.width,
                       l.height,
                       l.channels,
                       {l.taps[1], l.taps[0]},
                       {l.stride[1], l.stride[0]},
                       .multiplier = l.multiplier};
}

static swept_shape draw_convolution(bool is_dense, rng *r) {
  const kern_type type = one_in(r, 2) ? KERN_TYPE_F32 : KERN_TYPE_S8;
  const size_t outputs = is_dense ? draw_usual_channels(256, r) : 0;
  const layer_shape l = draw_layer(is_dense, outputs, r);
  layer_shape near[] = {l, l, l, l};
  near[0].channels += l.channels % 8 ? 1 : 8;
  near[1].taps[1] += 2;
  near[1].taps[0] += l.height > 1 ? 2 : 0;
  near[2].stride[1]++;
  near[2].stride[0] += l.height > 1;
  if (l.height == 1)
    near[3] = turned(l);
  else
    near[3].width++;
  swept_shape s = {.itself = layer_problem(&l, outputs, type)};
  for (size_t i = 0; i < COUNT_OF(near); i++)
    s.neighbours[s.neighbour_count++] = layer_problem(&near[i], outputs, type);
  layer_shape wider = l;
  wider.multiplier += !is_dense;
  s.neighbours[s.neighbour_count++] = layer_problem(&wider,
                                                    outputs + (!is_dense     ? 0
                                                               : outputs % 8 ? 1
                                                                             : 8),
                                                    type);
  return s;
}

/* The other operators take their kit's random case, at a larger size. */
static problem draw_other(kern_operator op, rng *r) {
  enum { ELEMENTS = 30000 };
  problem p;
  problem_draw(&p, op, EVERY_TYPE, draw_size(4, 140, r) - 1, r);
  p.in_place = false;
  if (op == KERN_OPERATOR_POINTWISE)
    return (problem){.op = op,
                     .n = draw_size(16, 1000, r),
                     .pointwise = {.input_channels = draw_usual_channels(256, r),
                                   .output_channels = draw_usual_channels(256, r)}};
  if (op == KERN_OPERATOR_REQUANTIZE)
    p.n = ELEMENTS / or_default(p.requantize.channels, 1) * or_default(p.requantize.channels, 1);
  else if (op < KERN_OPERATOR_MAX_POOL)
    p.batch = ELEMENTS / p.n;
  else if (kit_of(op)->multiply_adds == NULL)
    p.batch *= 8;
  return p;
}

swept_shape draw_swept_shape(kern_operator op, rng *r) {
  if (op == KERN_OPERATOR_DWCONV || op == KERN_OPERATOR_CONV)
    return draw_convolution(op == KERN_OPERATOR_CONV, r);
  swept_shape s = {.itself = draw_other(op, r)};
  if (op != KERN_OPERATOR_RMAX && op != KERN_OPERATOR_WINDOW) return s;
  s.itself.hop = 0;
  s.neighbours[s.neighbour_count] = s.itself;
  s.neighbours[s.neighbour_count++].n += 1 + s.itself.n / 8;
  return s;
}
