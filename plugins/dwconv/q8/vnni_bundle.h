/* What the AVX-512 VNNI kernels do to one bundle, which is a vector of 8-bit channels. Two rounds of
 * unpacking interleave four inputs into quads, in four planes. Two rounds of packing put the channels back in
 * order, so no instruction has to cross 128-bit lanes. */
#pragma once

#include "dwconv/q8/vnni_bands.h"
#include "simd/split_scale.h"
#include "simd/x86_masks.h"

enum { PLANES = 4 };

/* ---- Packing: each plane is its bias, its vectors of weights and its scales ---- */

INLINE size_t plane_size(const kern_shape *shape, size_t vectors) {
  return (1 + vectors) * sizeof(vi32) + q_scale_size(shape);
}

INLINE size_t bundles_size(const kern_shape *shape, size_t vectors, size_t channels) {
  return divide_up(channels, SIMD_BYTES) * PLANES * plane_size(shape, vectors);
}

static inline bool can_split_bundle(const kern_shape *shape, const kern_scale *scales, size_t first) {
  for (size_t c = first; c < min_size(first + SIMD_BYTES, shape->output_channels); c++)
    if (!can_split(scales[c], shape)) return false;
  return true;
}

/* `taps` lists the four taps of each vector of weights. Past the last channel, the first comes again. With
 * `may_split`, a bundle gets split scales if all of its channels can. */
static inline void pack_bundles(const kern_shape *shape, const kern_constants *constants, size_t first,
                                size_t end, const int16_t *taps, size_t vectors, bool may_split, void *to) {
  const kern_shape copy = *shape; /* copies, which stores cannot alias */
  const kern_constants from = *constants;
  bool splits = false;
  for (size_t i = 0, channel = first; i < end - first;
       i++, channel = channel + 1 < shape->output_channels ? channel + 1 : 0) {
    const size_t plane = i / SIMD_BYTES * PLANES + i / 4 % PLANES, lane = i % SIMD_BYTES / 16 * 4 + i % 4;
    vi32 *bias = (vi32 *)((char *)to + plane * plane_size(shape, vectors));
    (*bias)[lane] = (int32_t)folded_bias(&copy, &from, channel, quad_input_zero(shape));
    for (size_t v = 0; v < vectors; v++) {
      uint32_t quad = 0;
      UNROLLED (k, 4)
        if (taps[4 * v + k] != NO_TAP)
          quad |= (uint32_t)(uint8_t)centred_weight(&copy, &from, (size_t)taps[4 * v + k], channel) << 8 * k;
      bias[1 + v][lane] = (int32_t)quad;
    }
    if (i % SIMD_BYTES == 0) splits = may_split && can_split_bundle(shape, from.scales, channel);
    if (splits)
      split_scale_set(bias + 1 + vectors, lane, from.scales[channel], shape);
    else
      q_scale_set(bias + 1 + vectors, lane, from.scales[channel], shape);
  }
}

/* ---- From inputs to planes ---- */

typedef struct {
  vu8 flip, padding;
} decoder;

INLINE decoder decoder_of(const kern_shape *shape) {
  return (decoder){(vu8){0} + quad_flip(shape), (vu8){0} + (uint8_t)quad_input_zero(shape)};
}

/* A row of padding has an empty mask. Its address stays in the image: a suppressed fault is slow. */
typedef struct {
  const uint8_t *start;
  bool is_inside;
} input_row;

INLINE input_row row_of(const view *v, size_t padded_row) {
  const size_t row = padded_row - v->y.pad;
  return (input_row){v->input + (row < v->y.inputs ? row * v->y.input_step : 0), row < v->y.inputs};
}

INLINE vu8 load_bundle(const decoder *decode, const uint8_t *from, byte_mask mask) {
  return load_and_add(from, mask, decode->flip, decode->padding);
}

typedef struct {
  vi16 half[2];
} pairs;

INLINE pairs pair_up(vu8 a, vu8 b) {
  return (pairs){{(vi16)MM(unpacklo_epi8)((vi64)a, (vi64)b), (vi16)MM(unpackhi_epi8)((vi64)a, (vi64)b)}};
}

INLINE vi32 quad_of(pairs upper, pairs lower, size_t plane) {
  return q_pair(upper.half[plane / 2], lower.half[plane / 2], plane % 2);
}

INLINE vi32 load_once(const vi32 *from) {
  vi32 value = *from;
  IN_REGISTER(value);
  return value;
}

/* ---- From planes to outputs ---- */

/* How sums are rescaled. Only their packed scales tell the two integer roundings apart. */
typedef enum { BY_FLOAT, BY_INTEGER, BY_SPLIT_SCALE } rescaling;

INLINE size_t plane_size_for(rescaling method, size_t vectors) {
  return plane_size(&(kern_shape){.rounding = method == BY_FLOAT ? KERN_ROUNDING_FLOAT : KERN_ROUNDING_TWICE},
                    vectors);
}

/* For scales below 0.5. */
INLINE vi32 rescale_by(rescaling method, bool is_rectified, vi32 sum, const vi32 *packed) {
  const q_scale *scale = q_scale_at(packed, 0, 0);
  if (method == BY_SPLIT_SCALE) return split_rescale(sum, packed, is_rectified);
  if (method == BY_FLOAT) return q_rescale(sum, scale, KERN_ROUNDING_FLOAT, false);
  return is_rectified ? q_rescale_rectified(sum, scale) : q_rescale(sum, scale, KERN_ROUNDING_TWICE, false);
}

/* A pixel's planes, narrowed as they come so that they take few registers. */
typedef struct {
  vi32 even;
  vi64 words[2];
} narrowing;

INLINE void narrow_plane(narrowing *n, vi32 y, size_t plane) {
  if (plane % 2 == 0) {
    n->even = y;
    IN_ORDER(n->even);
  } else {
    n->words[plane / 2] = MM(packs_epi32)((vi64)n->even, (vi64)y);
    IN_ORDER(n->words[plane / 2]);
  }
}

/* Words are packed to signed bytes if those are the whole range. Otherwise they become unsigned distances
 * from the minimum, as q_bounds describes. */
typedef struct {
  q_bounds bounds;
  bool has_offset, packs_signed, has_maximum;
} encoder;

INLINE encoder encoder_of(const kern_shape *s) {
  encoder e = {q_bounds_of(s), s->output_zero_point != s->output_min, false,
               s->output_max - s->output_min != UINT8_MAX};
  if (!e.has_offset || e.has_maximum || s->output_min != INT8_MIN) return e;
  e.bounds.offset = (vi16){0} + (int16_t)s->output_zero_point;
  e.has_offset = s->output_zero_point != 0;
  e.packs_signed = true;
  return e;
}

/* The branches cost nothing beside the vector instructions that they save. */
INLINE void to_bytes(const encoder *encode, narrowing *pixels, size_t count, vu8 *bytes) {
  if (encode->has_offset)
    UNROLLED_UP_TO (i, count, 4)
      UNROLLED (half, 2)
        pixels[i].words[half] = MM(adds_epi16)(pixels[i].words[half], (vi64)encode->bounds.offset);
  if (encode->packs_signed) {
    UNROLLED_UP_TO (i, count, 4) bytes[i] = (vu8)MM(packs_epi16)(pixels[i].words[0], pixels[i].words[1]);
    return;
  }
  UNROLLED_UP_TO (i, count, 4) bytes[i] = (vu8)MM(packus_epi16)(pixels[i].words[0], pixels[i].words[1]);
  if (encode->has_maximum)
    UNROLLED_UP_TO (i, count, 4) bytes[i] = (vu8)MM(min_epu8)((vi64)bytes[i], (vi64)encode->bounds.range);
  UNROLLED_UP_TO (i, count, 4) bytes[i] += encode->bounds.min;
}

/* Below the image, this gives the last row again. So a band stores its second row first, and the first row
 * then overwrites it if they are the same. */
INLINE uint8_t *output_row(const view *v, size_t y) {
  return v->output + min_size(y, v->y.outputs - 1) * v->y.output_step;
}

/* ---- Prefetch ---- */

/* Memory is fastest when read in order, so each bundle prefetches one stretch of the next band's rows. If
 * there are wide gaps between pixels, each prefetches just its own channels instead. */
typedef struct {
  uintptr_t at;
  size_t pixel_step, row_step;
} upcoming;

INLINE upcoming upcoming_at(uintptr_t row, size_t row_step, size_t pixels, size_t pixel_step, size_t channel,
                            size_t channels) {
  if (pixel_step > channels + SIMD_BYTES / 2) return (upcoming){row + channel, pixel_step, row_step};
  return (upcoming){row + channel * pixels, min_size(channels - channel, SIMD_BYTES), row_step};
}

INLINE upcoming upcoming_inputs(const band *b, size_t height, size_t channel) {
  const view *v = b->v;
  const size_t row = (b->y + height - 1) * v->y.stride + v->y.taps - v->y.pad;
  return upcoming_at((uintptr_t)v->input + row * v->y.input_step, v->y.input_step, v->x.outputs * v->x.stride,
                     v->x.input_step, channel, v->shape->output_channels);
}

INLINE upcoming upcoming_outputs(const band *b, size_t height, size_t channel) {
  const view *v = b->v;
  return upcoming_at((uintptr_t)v->output + (b->y + height) * v->y.output_step, v->y.output_step,
                     v->x.outputs, v->x.output_step, channel, v->shape->output_channels);
}

INLINE void fetch_pixels(upcoming *u, size_t rows, size_t columns) {
  UNROLLED (x, columns) {
    if (x * SIMD_BYTES % CACHE_LINE == 0)
      UNROLLED (y, rows) prefetch(NULL, u->at + y * u->row_step);
    u->at += u->pixel_step;
  }
}
