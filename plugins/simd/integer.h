/* The integer half of the vector layer. Each ISA's header defines:
 *
 *   window_product(x, w, shift, is_constant)
 *                                     saturate((x * w) >> shift); a constant shift may have a shorter form
 *   times_fraction(x, w)              (x * w + 2^14) >> 15, unless both are -32768
 *
 *   q_widen(bytes, is_signed)         a bundle of Q_BUNDLE channels, to 16 bits
 *   q_pair(a, b, plane)               half the channels of two bundles, as q_madd_pair takes them
 *   q_madd_pair(sum, x, w)            adds both products of each channel, wrapping
 *   q_quads(a, b, c, d, planes), q_madd_quad(sum, x, w), Q_QUAD_INPUT_SIGNED
 *                                     the same for four taps of 8 bits, where the ISA has a dot product
 *
 *   q_scale, q_scale_size(shape)      a vector of scales, of which only so many bytes are in use
 *   q_scale_set(s, lane, scale, shape)
 *   q_rescale(x, s, rounding, large)  y, exact wherever it can affect the clamped result
 *   q_rescale_term(x, s, rounding)    y, exact in all its bits. For an integer rounding, and one scale
 *                                     below 0.5 in all lanes
 *   q_narrow(a, b, c, d, bounds)      four vectors of y to output bytes, in the ISA's own order...
 *   q_to_words(y), q_words_to_bytes(words, count, most, shape, bytes)
 *                                     the same in two steps, which leave out what the shape does not need
 *   q_in_order(bytes)                 ...which this undoes for four consecutive vectors,
 *   q_store_bundles(p, q, bytes)      and this for the two planes of two bundles */
#pragma once

#include "simd/simd.h"

/* A bundle of this many channels fills one vector as 16-bit values. Its 32-bit accumulators fill two, which
 * are called its planes. */
#define Q_BUNDLE (2 * LANES)
#define Q_TYPES (KERN_TYPE_BIT(KERN_TYPE_S8) | KERN_TYPE_BIT(KERN_TYPE_U8))

typedef int32_t vi32 __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(SIMD_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(SIMD_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(SIMD_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(SIMD_BYTES)));
typedef uint8_t q_bundle __attribute__((vector_size(SIMD_BYTES / 2)));

/* Unpacking works within 128 bits, so the two planes take turns, four channels at a time. Packing undoes
 * that. */
INLINE size_t q_plane_channel(size_t plane, size_t lane) { return lane / 4 * 8 + plane * 4 + lane % 4; }

INLINE vi32 i_clamp(vi32 x, vi32 min, vi32 max) {
  x ^= (x ^ min) & (x < min);
  return x ^ ((x ^ max) & (x > max));
}

/* The low and the high 16 bits of each lane, sign-extended. */
INLINE vi32 i_low(vi32 x) { return (vi32)((vu32)x << 16) >> 16; }
INLINE vi32 i_high(vi32 x) { return x >> 16; }
INLINE vi16 i_joined(vi32 low, vi32 high) { return (vi16)(((vu32)low & 0xFFFF) | (vu32)high << 16); }

#define SIMD_LOAD(type, from)                                                                                \
  __extension__({                                                                                            \
    type loaded;                                                                                             \
    memcpy(&loaded, (from), sizeof loaded);                                                                  \
    loaded;                                                                                                  \
  })

/* The zero point and the clamp. An output is first computed as its distance above `min`. That is unsigned for
 * both types, and the saturation of an unsigned pack then does the lower clamp. */
typedef struct {
  vi16 offset;
  vu8 range, min;
} q_bounds;

INLINE q_bounds q_bounds_of(const kern_shape *shape) {
  return (q_bounds){(vi16){0} + (int16_t)(shape->output_zero_point - shape->output_min),
                    (vu8){0} + (uint8_t)(shape->output_max - shape->output_min),
                    (vu8){0} + (uint8_t)shape->output_min};
}

/* Two common cases are cheaper. Symmetric outputs (S8, zero point 0, no clamp) need only a signed pack.
 * Rectified ones, whose zero point is their minimum as after a ReLU, need no offset. */
typedef enum { Q_OUTPUT_SYMMETRIC, Q_OUTPUT_RECTIFIED, Q_OUTPUT_ANY } q_output_form;

INLINE q_output_form q_output_form_of(const kern_shape *s) {
  if (s->output_zero_point == 0 && s->output_min == INT8_MIN && s->output_max == INT8_MAX)
    return Q_OUTPUT_SYMMETRIC;
  return s->output_zero_point == s->output_min ? Q_OUTPUT_RECTIFIED : Q_OUTPUT_ANY;
}

/* Both roundings of KERN_ROUNDING_TWICE fold into one: y = (x * multiplier + this) >> shift. */
INLINE int64_t q_rounding_offset(uint32_t shift, kern_rounding rounding, bool negative) {
  const int64_t half = INT64_C(1) << (shift - 1);
  if (rounding == KERN_ROUNDING_ONCE) return half - negative;
  return shift <= 31 ? half : negative ? half - (1 << 30) : half + (1 << 30);
}

#if defined(SIMD_X86)
#  include "simd/x86_integer.h"
#elif defined(SIMD_NEON)
#  include "simd/neon_integer.h"
#else
#  include "simd/portable_integer.h"
#endif

#ifndef SIMD_X86
INLINE vi32 q_rescale_term(vi32 x, const q_scale *s, kern_rounding rounding) {
  return q_rescale(x, s, rounding, false);
}

typedef struct {
  vi32 y[4];
} q_words;

INLINE q_words q_to_words(const vi32 y[4]) { return (q_words){{y[0], y[1], y[2], y[3]}}; }

INLINE void q_words_to_bytes(q_words *words, size_t count, size_t most, const kern_shape *shape, vu8 *bytes) {
  const q_bounds bounds = q_bounds_of(shape);
  UNROLLED_UP_TO (i, count, most)
    bytes[i] = q_narrow(words[i].y[0], words[i].y[1], words[i].y[2], words[i].y[3], &bounds);
}
#endif

/* The sum of `count` unsigned bytes, each first flipped by `flip`. It may read up to 15 more. */
INLINE uint32_t q_sum_of_bytes(const char *from, size_t count, uint8_t flip) {
  typedef uint8_t chunk __attribute__((vector_size(16)));
  typedef uint32_t sums __attribute__((vector_size(16)));
  static const uint8_t keep[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                   255, 255, 255, 255, 255, 255, 255, 255};
  sums sum = {0};
  for (size_t i = 0; i < count; i += sizeof(chunk)) {
    chunk bytes = SIMD_LOAD(chunk, from + i) ^ flip;
    if (count - i < sizeof(chunk)) bytes &= SIMD_LOAD(chunk, keep + sizeof(chunk) - (count - i));
#if defined(SIMD_X86)
    sum += (sums)_mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
#elif defined(SIMD_NEON)
    sum = vpadalq_u16(sum, vpaddlq_u8(bytes));
#else
    const sums pairs = ((sums)bytes & 0x00FF00FF) + ((sums)bytes >> 8 & 0x00FF00FF);
    sum += (pairs & 0xFFFF) + (pairs >> 16);
#endif
  }
#ifdef SIMD_X86
  return sum[0] + sum[2];
#else
  return sum[0] + sum[1] + sum[2] + sum[3];
#endif
}

INLINE const q_scale *q_scale_at(const void *first, size_t index, size_t size) {
  return (const q_scale *)((const char *)first + index * size);
}

/* Calls an inline function with (rounding, large) added, as constants in the common cases. */
#define WITH_ROUNDING(shape, function, ...)                                                                  \
  do {                                                                                                       \
    if (!(shape)->large_scales && (shape)->rounding == KERN_ROUNDING_FLOAT)                                  \
      function(__VA_ARGS__, KERN_ROUNDING_FLOAT, false);                                                     \
    else if (!(shape)->large_scales && (shape)->rounding == KERN_ROUNDING_TWICE)                             \
      function(__VA_ARGS__, KERN_ROUNDING_TWICE, false);                                                     \
    else                                                                                                     \
      function(__VA_ARGS__, (shape)->rounding, (shape)->large_scales);                                       \
  } while (0)
