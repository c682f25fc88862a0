/* Winograd's method in integers: the arithmetic for blocks.h, for ISAs without a dot product of bytes.
 *
 * The points are 0, 1, -1, for the larger tile 2 and -2, and infinity. The weights' transform is scaled up
 * until it has no fractions: by 2 along each axis, or by 24. Both transforms then still fit 16 bits, and the
 * result is 4 or 576 times the true sum, modulo 2^32. Since 576 is 64 times 9, and 9 has an inverse there,
 * that tells the low 30 or 26 bits of the sum. can_compute makes sure that it has no others.
 *
 * Inputs are taken as signed bytes, and their zero point goes into the bias. A vector's header is that bias,
 * and then its scales. */
#include "simd/integer.h"

enum { WEIGHT_BYTES = SIMD_BYTES };

#include "product/pairs.h"

typedef uint8_t element;
typedef int16_t stashed;
typedef vi16 values;

INLINE size_t header_size(const kern_shape *shape) { return sizeof(vi32) + q_scale_size(shape); }

#include "winograd/squares.h"

INLINE uint8_t flip_of(const kern_shape *s) { return s->type == KERN_TYPE_S8 ? 0 : 0x80; }
INLINE int32_t signed_zero_point(const kern_shape *s) { return s->input_zero_point - flip_of(s); }

/* The larger tile multiplies a weight by up to 144. */
INLINE bool can_compute(const kern_shape *s, size_t side) {
  const int32_t weight_zero = s->weight_zero_point - flip_of(s);
  const uint64_t largest_sum = (uint64_t)kern_extended(s)->weight_magnitude * 128;
  return side == 2 ? largest_sum < 1 << 29
                   : largest_sum < 1 << 25 &&
                         (128 + (weight_zero < 0 ? -weight_zero : weight_zero)) * 144 <= INT16_MAX;
}

/* ---- Weights ---- */

INLINE vi16 load_weights(const kern_shape *s, const uint8_t *from, size_t count) {
  q_bundle bytes = (q_bundle){0} + (uint8_t)s->weight_zero_point;
  if (count == CHUNK)
    memcpy(&bytes, from, CHUNK);
  else
    memcpy(&bytes, from, count);
  return q_widen(bytes ^ flip_of(s), true) - (int16_t)(s->weight_zero_point - flip_of(s));
}

INLINE vi16 in_weight_order(vi16 units) {
  if (weight_position(0, 1) == 1) return units;
  vi16 ordered = {0};
  UNROLLED (i, CHUNK) ordered[weight_position(i / UNIT_TAPS, i % UNIT_TAPS)] = units[i];
  return ordered;
}

INLINE void pack_header(const kern_shape *s, const kern_constants *constants, size_t channel, size_t count,
                        char *header) {
  const size_t depth = (size_t)TAPS * TAPS * s->input_channels, whole = depth / 16 * 16;
  for (size_t lane = 0; lane < count; lane++, channel++) {
    const char *weights = (const char *)constants->weights + channel * depth;
    const uint8_t to_unsigned = flip_of(s) ^ 0x80;
    uint32_t sum = q_sum_of_bytes(weights, whole, to_unsigned) -
                   (uint32_t)whole * (uint32_t)(s->weight_zero_point + to_unsigned);
    for (size_t k = whole; k < depth; k++)
      sum += (uint32_t)(((uint8_t)weights[k] ^ to_unsigned) - (s->weight_zero_point + to_unsigned));
    ((uint32_t *)header)[lane] =
        ((const uint32_t *)constants->bias)[channel] - (uint32_t)signed_zero_point(s) * sum;
    q_scale_set(header + sizeof(vi32), lane, constants->scales[channel], s);
  }
}

/* For the larger tile, infinity gets a quarter of its factor here, and the rest in transform_sums. */
INLINE void transform_weights(const vi16 g[TAPS], vi16 points[MOST_REACH], size_t side) {
  const int16_t outer = side == 2 ? 2 : 6, inner = side == 2 ? 1 : -4;
  points[0] = g[0] * outer;
  points[1] = (g[0] + g[2] + g[1]) * inner;
  points[2] = (g[0] + g[2] - g[1]) * inner;
  points[side + 1] = g[2] * outer;
  if (side == 2) return;
  points[3] = g[0] + 4 * g[2] + 2 * g[1];
  points[4] = g[0] + 4 * g[2] - 2 * g[1];
}

/* ---- Inputs ---- */

INLINE vi16 load_values(const uint8_t *from, const kern_shape *shape) {
  return q_widen(SIMD_LOAD(q_bundle, from) ^ flip_of(shape), true);
}
INLINE vi16 padding_values(const kern_shape *shape) { return (vi16){0} + (int16_t)signed_zero_point(shape); }

INLINE void transform_inputs(const vi16 d[MOST_REACH], vi16 points[MOST_REACH], size_t side) {
  if (side == 2) {
    points[0] = d[0] - d[2];
    points[1] = d[1] + d[2];
    points[2] = d[2] - d[1];
    points[3] = d[3] - d[1];
    return;
  }
  const vi16 even = d[4] - 4 * d[2], odd = d[3] - 4 * d[1], far_even = d[4] - d[2], far_odd = d[3] - d[1];
  points[0] = 4 * (d[0] - d[2]) + far_even;
  points[1] = even + odd;
  points[2] = even - odd;
  points[3] = far_even + 2 * far_odd;
  points[4] = far_even - 2 * far_odd;
  points[5] = d[5] - d[3] - 4 * far_odd;
}

/* ---- Outputs. Unsigned lanes, since these sums wrap ---- */

INLINE void transform_sums(const vi32 m[MOST_REACH], vi32 y[MOST_SIDE], size_t side) {
  const vu32 even = (vu32)m[1] + (vu32)m[2], odd = (vu32)m[1] - (vu32)m[2];
  if (side == 2) {
    y[0] = (vi32)((vu32)m[0] + even);
    y[1] = (vi32)(odd + (vu32)m[3]);
    return;
  }
  const vu32 far_even = (vu32)m[3] + (vu32)m[4], far_odd = (vu32)m[3] - (vu32)m[4],
             twice_far_odd = far_odd + far_odd;
  y[0] = (vi32)((vu32)m[0] + even + far_even);
  y[1] = (vi32)(odd + twice_far_odd);
  y[2] = (vi32)(even + 4 * far_even);
  y[3] = (vi32)(odd + 4 * (twice_far_odd + (vu32)m[5]));
}

typedef struct {
  q_bounds bounds;
  const vi32 *header;
  size_t channels;
  kern_rounding rounding;
  bool large_scales;
} epilogue;

INLINE epilogue epilogue_of(const kern_conv_args *args, const char *header, size_t channel, size_t count) {
  const kern_shape *s = args->image.shape;
  (void)channel;
  return (epilogue){q_bounds_of(s), (const vi32 *)header, count, s->rounding, s->large_scales};
}

/* The integer roundings are long, and would gain little from being inline. */
NOINLINE void rescale_in_any_way(const epilogue *e, vi32 y[MOST_SIDE], size_t side) {
  for (size_t p = 0; p < side; p++)
    y[p] = q_rescale(y[p], (const q_scale *)(e->header + 1), e->rounding, e->large_scales);
}

INLINE void finish_row(const epilogue *e, vi32 sums[MOST_SIDE], size_t count, size_t side,
                       const kern_conv_args *args, size_t y, size_t x, size_t channel) {
  const uint32_t inverse_of_nine = 0x38E38E39;
  UNROLLED (p, side) {
    const vi32 sum = side == 2 ? sums[p] >> 2 : (vi32)((vu32)sums[p] * inverse_of_nine) >> 6;
    sums[p] = (vi32)((vu32)sum + (vu32)*e->header);
  }
  if (e->rounding == KERN_ROUNDING_FLOAT && !e->large_scales) {
    UNROLLED (p, side)
      sums[p] = q_rescale(sums[p], (const q_scale *)(e->header + 1), KERN_ROUNDING_FLOAT, false);
  } else {
    vi32 copies[MOST_SIDE];
    UNROLLED (p, side) copies[p] = sums[p];
    rescale_in_any_way(e, copies, side);
    UNROLLED (p, side) sums[p] = copies[p];
  }
  const vu8 bytes = q_in_order(q_narrow(sums[0], sums[1], sums[2 % side], sums[3 % side], &e->bounds));
  const kern_dwconv_args *a = &args->image;
  char *output = (char *)a->output + y * a->output_row_stride + x * a->output_pixel_stride + channel;
  UNROLLED_UP_TO (p, count, side) {
    const char *pixel = (const char *)&bytes + p * LANES;
    if (e->channels == LANES)
      memcpy(output + p * a->output_pixel_stride, pixel, LANES);
    else
      memcpy(output + p * a->output_pixel_stride, pixel, e->channels);
  }
}

#include "winograd/kernels.h"

WINOGRAD_KERNEL(winograd_q8_2x2, 2, 4, .types = Q_TYPES);
WINOGRAD_KERNEL(winograd_q8_4x4, 4, 2, .types = Q_TYPES);
