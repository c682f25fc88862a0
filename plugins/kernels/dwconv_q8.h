/* What the quantized depthwise kernels share: a packed block's header, and the way from sums to bytes. */
#pragma once

#include "../simd/integer.h"
#include "dwconv_view.h"

/* A header is the two planes of bias, then the two of scales. */
INLINE size_t header_size(const kern_shape *shape) { return 2 * (sizeof(vi32) + q_scale_size(shape)); }

/* One tap of the block that starts at channel `first`, less the weights' zero point. */
static inline vi16 centred_weights(const kern_shape *shape, const kern_constants *constants, size_t tap,
                                   size_t first) {
  q_block bytes = {0};
  memcpy(&bytes, (const uint8_t *)constants->weights + tap * shape->output_channels + first,
         min_size(Q_BLOCK, shape->output_channels));
  return q_widen(bytes, shape->type == KERN_TYPE_S8) - (int16_t)shape->weight_zero_point;
}

/* `input_zero` is the zero point that is still in the inputs as they are multiplied; the bias takes it out.
 * Returns where the weights go. */
static inline vi32 *pack_header(const kern_shape *shape, const kern_constants *constants, size_t first,
                                int32_t input_zero, void *block) {
  uint32_t bias[Q_BLOCK] = {0};
  const size_t channels = min_size(Q_BLOCK, shape->output_channels);
  memcpy(bias, (const int32_t *)constants->bias + first, channels * sizeof *bias);
  for (size_t tap = 0; tap < (size_t)shape->kernel_height * shape->kernel_width; tap++) {
    const vi16 weights = centred_weights(shape, constants, tap, first);
    for (size_t c = 0; c < channels; c++) bias[c] -= (uint32_t)(input_zero * weights[c]);
  }
  vi32 *planes = block;
  for (size_t plane = 0; plane < 2; plane++)
    for (size_t lane = 0; lane < LANES; lane++) {
      const size_t c = min_size(q_plane_channel(plane, lane), channels - 1);
      planes[plane][lane] = (int32_t)bias[c];
      q_scale_set((char *)(planes + 2) + plane * q_scale_size(shape), lane, constants->scales[first + c],
                  shape);
    }
  return (vi32 *)((char *)block + header_size(shape));
}

/* The sums of two pixels, for q_store_blocks. */
INLINE vu8 requantize_two(const vi32 first[2], const vi32 second[2], const void *block, size_t scale_size,
                          const q_bounds *bounds, kern_rounding rounding, bool large) {
  const q_scale *low = q_scale_at((const vi32 *)block + 2, 0, scale_size),
                *high = q_scale_at(low, 1, scale_size);
  return q_narrow(q_rescale(first[0], low, rounding, large), q_rescale(first[1], high, rounding, large),
                  q_rescale(second[0], low, rounding, large), q_rescale(second[1], high, rounding, large),
                  bounds);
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
  q_block bytes[4];
  UNROLLED (i, 4) bytes[i] = __builtin_convertvector(taps[i], q_block);
  q_quads(bytes[0], bytes[1], bytes[2], bytes[3], planes);
}
#endif
