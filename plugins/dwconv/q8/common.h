/* What the quantized depthwise kernels share: a packed bundle's header, and turning sums into bytes. */
#pragma once

#include "dwconv/view.h"
#include "simd/integer.h"

/* A header is the two planes of bias, then the two of scales. */
INLINE size_t header_size(const kern_shape *shape) { return 2 * (sizeof(vi32) + q_scale_size(shape)); }

/* Signed inputs have their top bit flipped, so that one widening serves both types. */
INLINE uint8_t widening_flip(const kern_shape *shape) { return shape->type == KERN_TYPE_S8 ? 0x80 : 0; }

/* A weight less the weights' zero point. */
INLINE int32_t centred_weight(const kern_shape *shape, const kern_constants *constants, size_t tap,
                              size_t channel) {
  const uint8_t byte = ((const uint8_t *)constants->weights)[tap * shape->output_channels + channel];
  return (shape->type == KERN_TYPE_S8 ? (int8_t)byte : byte) - shape->weight_zero_point;
}

/* The same for the bundle that starts at channel `first`. */
static inline vi16 centred_weights(const kern_shape *shape, const kern_constants *constants, size_t tap,
                                   size_t first) {
  vi16 weights = {0};
  for (size_t c = 0; c < min_size(Q_BUNDLE, shape->output_channels); c++)
    weights[c] = (int16_t)centred_weight(shape, constants, tap, first + c);
  return weights;
}

/* Inputs are multiplied with `input_zero` still in them. This is the bias, less what that adds to the sum. */
static inline uint32_t folded_bias(const kern_shape *shape, const kern_constants *constants, size_t channel,
                                   int32_t input_zero) {
  uint32_t bias = ((const uint32_t *)constants->bias)[channel];
  for (size_t tap = 0; tap < taps_of(shape); tap++)
    bias -= (uint32_t)(input_zero * centred_weight(shape, constants, tap, channel));
  return bias;
}

/* Packs the header of the bundle that starts at channel `first`, and returns its end. */
static inline vi32 *pack_header(const kern_shape *shape, const kern_constants *constants, size_t first,
                                int32_t input_zero, void *bundle) {
  vi32 *planes = bundle;
  for (size_t plane = 0; plane < 2; plane++)
    for (size_t lane = 0; lane < LANES; lane++) {
      const size_t channel = min_size(first + q_plane_channel(plane, lane), shape->output_channels - 1);
      planes[plane][lane] = (int32_t)folded_bias(shape, constants, channel, input_zero);
      q_scale_set((char *)(planes + 2) + plane * q_scale_size(shape), lane, constants->scales[channel],
                  shape);
    }
  return (vi32 *)((char *)bundle + header_size(shape));
}

/* Turns two pixels' sums into bytes for q_store_bundles. */
INLINE vu8 requantize_two(const vi32 first[2], const vi32 second[2], const void *bundle, size_t scale_size,
                          const q_bounds *bounds, kern_rounding rounding, bool large) {
  const q_scale *low = q_scale_at((const vi32 *)bundle + 2, 0, scale_size),
                *high = q_scale_at(low, 1, scale_size);
  return q_narrow(q_rescale(first[0], low, rounding, large), q_rescale(first[1], high, rounding, large),
                  q_rescale(second[0], low, rounding, large), q_rescale(second[1], high, rounding, large),
                  bounds);
}

enum { NO_TAP = -1 }; /* stands for a weight of zero */

/* Packs two taps of the bundle that starts at channel `first`, as two planes. Returns where the next pair
 * goes. */
static inline vi32 *pack_pair(const kern_shape *shape, const kern_constants *constants, size_t first, int a,
                              int b, vi32 *to) {
  const vi16 none = {0};
  UNROLLED (plane, 2)
    to[plane] = q_pair(a == NO_TAP ? none : centred_weights(shape, constants, (size_t)a, first),
                       b == NO_TAP ? none : centred_weights(shape, constants, (size_t)b, first), plane);
  return to + 2;
}

/* The width of the strips that a sweeping kernel cuts a view into. The sweeps of neighbouring bundles share
 * cache lines, so the rows of a strip should stay in L1. Seven 32nds of it for a row was best on Zen 3. */
INLINE size_t strip_width(const view *v) {
  enum { MOST_PIXEL_BYTES = 128 };
  const size_t row_bytes = this_machine()->l1d_bytes / 32 * 7;
  return even_part(v->x.outputs, row_bytes / min_size(v->x.input_step, MOST_PIXEL_BYTES) / v->x.stride, 2);
}

INLINE void for_each_strip(const view *v, void (*convolve)(const view *strip)) {
  const size_t width = strip_width(v);
  for (size_t x = 0; x < v->x.outputs; x += width) {
    const view strip = strip_of(v, x, min_size(width, v->x.outputs - x));
    convolve(&strip);
  }
}

#ifdef Q_QUAD_INPUT_SIGNED
/* The dot product takes signed 8-bit weights, which a zero point must not push out of range. */
INLINE bool weights_fit_quads(const kern_shape *shape) {
  return shape->weight_zero_point == (shape->type == KERN_TYPE_S8 ? 0 : 128);
}

/* Flipping the top bit moves inputs into the signedness that it takes. */
INLINE uint8_t quad_flip(const kern_shape *shape) {
  return (shape->type == KERN_TYPE_S8) == Q_QUAD_INPUT_SIGNED ? 0 : 0x80;
}

INLINE int32_t quad_input_zero(const kern_shape *shape) {
  return shape->input_zero_point + (Q_QUAD_INPUT_SIGNED ? -quad_flip(shape) : quad_flip(shape));
}

INLINE void pack_quads(const vi16 taps[4], vi32 planes[2]) {
  q_bundle bytes[4];
  UNROLLED (i, 4) bytes[i] = __builtin_convertvector(taps[i], q_bundle);
  q_quads(bytes[0], bytes[1], bytes[2], bytes[3], planes);
}
#endif
