/* What the quantized arithmetics share. Weights are packed as signed bytes, and inputs are stashed with the
 * sign that the multiply takes; flipping a top bit does either. With those zero points, x0 and w0,
 *
 *   sum((x - x0) * (w - w0)) = sum(x * w) - x0 * sum(w - w0) - w0 * sum(x).
 *
 * The middle term goes into the bias. The last is each pixel's own, and is needed only if w0 is not 0. A
 * group's header is its vectors of bias, then its scales. Those of a dynamic-range layer are float_scales.
 *
 * The including file first includes an arithmetic of product/, and defines `stashed`. */
#pragma once

#include "product/byte_units.h"
#include "product/float_epilogue.h"
#include "simd/integer.h"
#if HAS_MASKS
#  include "simd/x86_masks.h"
#endif

typedef uint8_t element;

typedef struct {
  vu32 weight_sums;
  vf32 scales, bias;
} float_scales;

INLINE bool is_dynamic(const kern_shape *s) { return s->op == KERN_OPERATOR_DYNAMIC_CONV; }
INLINE size_t output_size(const kern_shape *s) { return is_dynamic(s) ? sizeof(float) : 1; }
INLINE size_t header_size(const kern_shape *s) {
  return sizeof(vi32) + (is_dynamic(s) ? sizeof(float_scales) : q_scale_size(s));
}

INLINE uint8_t weight_flip(const kern_shape *s) { return s->type == KERN_TYPE_S8 ? 0 : 0x80; }
INLINE int32_t packed_weight_zero(const kern_shape *s) { return s->weight_zero_point - weight_flip(s); }
INLINE bool has_pixel_terms(const kern_shape *s) { return packed_weight_zero(s) != 0; }

#include "conv/layout.h"

INLINE uint8_t input_flip(const kern_shape *s) {
  return (s->type == KERN_TYPE_S8) == STASHED_SIGNED ? 0 : 0x80;
}
INLINE int32_t stashed_zero(const kern_shape *s) {
  return s->input_zero_point + (STASHED_SIGNED ? -input_flip(s) : input_flip(s));
}

/* x86 packs within 128-bit lanes. A group of four vectors has its channels ordered so that this puts them
 * right. */
INLINE bool is_interleaved(size_t vectors) { return SIMD_BYTES > 16 && vectors == 4; }

/* Vector `v` of the group from channel `first`. */
static void pack_vector(const kern_shape *shape, const kern_constants *constants, size_t first, size_t v,
                        vi32 *bias) {
  const size_t depth = depth_of(shape), stretch = stretch_of(shape),
               vectors = vectors_from(first, shape->output_channels);
  const uint8_t flip = weight_flip(shape), *rows[LANES];
  size_t used = 0;
  for (; used < LANES; used++) {
    const size_t channel =
        first +
        (is_interleaved(vectors) && !is_dynamic(shape) ? used / 4 * 16 + 4 * v + used % 4 : v * LANES + used);
    if (channel >= shape->output_channels) break;
    rows[used] = (const uint8_t *)constants->weights + channel * depth;
    const uint32_t sum =
        sum_as_signed(rows[used], depth, flip) - (uint32_t)depth * (uint32_t)packed_weight_zero(shape);
    const uint32_t given_bias = is_dynamic(shape) ? 0 : ((const uint32_t *)constants->bias)[channel];
    bias[v][used] = (int32_t)(given_bias - (uint32_t)stashed_zero(shape) * sum);
    char *scales = (char *)(bias + vectors) + v * (header_size(shape) - sizeof *bias);
    if (is_dynamic(shape)) {
      ((float_scales *)scales)->weight_sums[used] = sum;
      ((float_scales *)scales)->scales[used] = constants->scales[channel].scale;
      ((float_scales *)scales)->bias[used] = ((const float *)constants->bias)[channel];
    } else {
      q_scale_set(scales, used, constants->scales[channel], shape);
    }
  }
  int8_t *to = (int8_t *)bias + vectors * header_size(shape) + v * WEIGHT_BYTES;
  const size_t unit_step = vectors * WEIGHT_BYTES;
  for (size_t start = 0; start < depth; start += stretch, to += divide_up(stretch, UNIT_TAPS) * unit_step)
    pack_units(to, unit_step, rows, used, start, stretch, flip);
}

static void pack(const kern_shape *shape, const kern_constants *constants, void *packed) {
  const size_t channels = shape->output_channels, size = vector_size(shape);
  for (size_t first = 0; first < channels; first = next_group(first, channels))
    for (size_t v = 0; v < vectors_from(first, channels); v++)
      pack_vector(shape, constants, first, v, (vi32 *)((char *)packed + first / LANES * size));
}

/* ---- Stashing ---- */

INLINE bool reads_in_place(const kern_shape *s) {
  return sizeof(stashed) == 1 && input_flip(s) == 0 && !has_pixel_terms(s) &&
         s->input_channels % UNIT_TAPS == 0;
}

INLINE stashed stashed_padding(const kern_shape *shape) { return (stashed)stashed_zero(shape); }

/* A first layer's runs are a few bytes long, and a whole vector for each would mostly straddle cache
 * lines. */
INLINE size_t chunk_taps(size_t run) {
  return sizeof(stashed) == 2 ? Q_BUNDLE : min_size(run <= 32 ? 16 : SIZE_MAX, SIMD_BYTES);
}

INLINE void stash_chunk(stashed *to, const element *from, size_t taps, const kern_shape *shape) {
  typedef uint8_t short_chunk __attribute__((vector_size(16)));
  if (sizeof(stashed) == 2) {
    const vi16 widened = q_widen(SIMD_LOAD(q_bundle, from) ^ input_flip(shape), false);
    memcpy(to, &widened, sizeof widened);
  } else if (taps == sizeof(short_chunk)) {
    const short_chunk flipped = SIMD_LOAD(short_chunk, from) ^ input_flip(shape);
    memcpy(to, &flipped, sizeof flipped);
  } else {
    const vu8 flipped = SIMD_LOAD(vu8, from) ^ input_flip(shape);
    memcpy(to, &flipped, sizeof flipped);
  }
}

INLINE void stash_few(stashed *to, const element *from, size_t count, const kern_shape *shape) {
  const vf32 bytes = load_first(from, count);
  stash_chunk(to, (const element *)&bytes, chunk_taps(SIZE_MAX), shape);
}

/* Widened inputs have a high byte of zero, so summing bytes serves them too. */
static const int32_t *pixel_terms(const kern_shape *shape, const char *patches, depth_part part,
                                  size_t pixels, int32_t *room) {
  if (!has_pixel_terms(shape)) return NULL;
  const uint32_t factor = (uint32_t)-packed_weight_zero(shape),
                 excess = STASHED_SIGNED ? 128 * (uint32_t)part.length : 0;
  for (size_t p = 0; p < pixels; p++, patches += part.pitch)
    room[p] = (int32_t)(factor *
                        (q_sum_of_bytes(patches, part.length * sizeof(stashed), STASHED_SIGNED ? 0x80 : 0) -
                         excess));
  return room;
}

INLINE void begin_sums(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  if (__builtin_expect(j->pixel_terms != NULL, 0)) {
    UNROLLED (p, pixels)
      UNROLLED (v, vectors) sums[p][v] = (vi32)((vu32)sums[p][v] + (uint32_t)j->pixel_terms[p]);
    j->pixel_terms += pixels;
  }
  arrange_sums(sums, pixels, vectors);
}

/* ---- From sums to bytes. Four vectors of sums make one of bytes, so narrow groups take several pixels at
 * once ---- */

INLINE size_t slots_per_pixel(size_t vectors) { return vectors == 3 ? 4 : vectors; }

/* Stores pixel `index` of those in `bytes`. */
INLINE void store_pixel(char *to, vu8 bytes, size_t index, size_t vectors, size_t channels) {
  const size_t size = slots_per_pixel(vectors) * LANES;
#if HAS_MASKS
  store_part((uint8_t *)to, channels, bytes, size, index);
#else
  if (channels == vectors * LANES)
    memcpy(to, (const char *)&bytes + index * size, vectors * LANES);
  else
    memcpy(to, (const char *)&bytes + index * size, channels);
#endif
}

INLINE void store_pixels(job *j, const vu8 *bytes, size_t pixels, size_t vectors, size_t channels) {
  const size_t together = 4 / slots_per_pixel(vectors), step = j->output_step;
  __attribute__((unused)) const size_t ahead = j->output_ahead;
  char *output = j->output;
  UNROLLED_UP_TO (i, divide_up(pixels, together), MAX_PIXELS) {
    const vu8 ordered = is_interleaved(vectors) ? bytes[i] : q_in_order(bytes[i]);
    if (SIMD_BYTES >= CACHE_LINE / 2) prefetch(output, ahead);
    UNROLLED_UP_TO (p, min_size(together, pixels - i * together), 4) {
      store_pixel(output, ordered, p, vectors, channels);
      output += step;
      OPAQUE(output);
    }
  }
  j->output = output;
}

INLINE void finish(job *j, tile_sums sums, size_t pixels, size_t vectors, size_t channels,
                   kern_rounding rounding, bool large) {
  const kern_shape *shape = j->shape;
  const size_t slots = slots_per_pixel(vectors), together = 4 / slots,
               scale_size = q_scale_size(&(kern_shape){.rounding = rounding, .large_scales = large});
  const size_t count = divide_up(pixels, together);
  q_words words[MAX_PIXELS];
  UNROLLED_UP_TO (i, count, MAX_PIXELS) {
    vi32 y[4] = {{0}};
    UNROLLED (slot, 4) {
      const size_t p = i * together + slot / slots, v = slot % slots;
      y[slot] = p < pixels && v < vectors
                    ? q_rescale(sums[p][v], q_scale_at((const vi32 *)j->header + vectors, v, scale_size),
                                rounding, large)
                    : y[slot ? slot - 1 : 0];
    }
    words[i] = q_to_words(y);
  }
  vu8 bytes[MAX_PIXELS];
  q_words_to_bytes(words, count, MAX_PIXELS, shape, bytes);
  if (HAS_MASKS && vectors != 3 && channels == vectors * LANES) /* a store without a mask is quicker */
    store_pixels(j, bytes, pixels, vectors, vectors * LANES);
  else
    store_pixels(j, bytes, pixels, vectors, channels);
}

/* The integer roundings are long, and would gain little from a copy in every tile. */
INLINE bool finishes_in_registers(const job *j, size_t vectors) {
  const kern_shape *shape = j->shape;
  return shape->rounding == KERN_ROUNDING_FLOAT && !shape->large_scales && !is_dynamic(shape) &&
         (HAS_MASKS || j->channels == vectors * LANES);
}

INLINE void finish_tile(job *j, tile_sums sums, size_t pixels, size_t vectors) {
  finish(j, sums, pixels, vectors, HAS_MASKS ? j->channels : vectors * LANES, KERN_ROUNDING_FLOAT, false);
}

INLINE void finish_stored(job *j, const lanes *from, size_t pixels, size_t vectors, kern_rounding rounding,
                          bool large) {
  const size_t together = 4 / slots_per_pixel(vectors);
  typedef lanes(*rows)[MAX_VECTORS];
  for (; pixels >= together; pixels -= together, from += together * MAX_VECTORS)
    finish(j, (rows)from, together, vectors, j->channels, rounding, large);
  for (; pixels > 0; pixels--, from += MAX_VECTORS)
    finish(j, (rows)from, 1, vectors, j->channels, rounding, large);
}

INLINE void finish_vector_as_floats(const job *j, const lanes *from, size_t pixels, size_t vectors, size_t v,
                                    size_t channels) {
  const float_scales s = ((const float_scales *)((const vi32 *)j->header + vectors))[v];
  const kern_conv_args ending = {.image = {j->shape, .output_pixel_stride = j->output_step / sizeof(float)},
                                 .residual = (const float *)j->residual,
                                 .residual_pixel_stride = j->residual_step / sizeof(float),
                                 .activation = j->activation,
                                 .slopes = j->slopes,
                                 .residual_channels = j->residual_channels};
  const float_epilogue e = float_epilogue_of(&ending, j->first_channel + v * LANES, channels * sizeof(float));
  const kern_row_scale *row = j->scales;
  const size_t row_step = j->scale_step;
  const float *residual = e.residual_bytes ? (const float *)j->residual + v * LANES : NULL;
  float *output = (float *)j->output + v * LANES;
  for (size_t p = 0; p < pixels; p++, row += row_step) {
    const vi32 sum = (vi32)((vu32)from[p * MAX_VECTORS + v] - s.weight_sums * (uint32_t)row->zero_point);
    vf32 y[MOST_EPILOGUE_PIXELS];
    y[0] = f_add(f_mul(__builtin_convertvector(sum, vf32), f_mul(f_splat(row->scale), s.scales)), s.bias);
    apply_epilogue(&e, y, 1, 1, residual ? residual + p * e.residual_step : NULL, output + p * e.output_step);
  }
}

NOINLINE void finish_as_floats(job *j, const lanes *from, size_t pixels, size_t vectors) {
  for (size_t v = 0; v < j->channels / LANES; v++)
    finish_vector_as_floats(j, from, pixels, vectors, v, LANES);
  if (j->channels % LANES)
    finish_vector_as_floats(j, from, pixels, vectors, vectors - 1, j->channels % LANES);
  j->output += pixels * j->output_step;
  j->scales += pixels * j->scale_step;
  if (j->residual) j->residual += pixels * j->residual_step;
}

NOINLINE void finish_from_memory(job *j, const lanes *from, size_t pixels, size_t vectors) {
  if (is_dynamic(j->shape))
    finish_as_floats(j, from, pixels, vectors);
  else
    WITH_CONSTANT(width, vectors, MAX_VECTORS,
                  WITH_ROUNDING(j->shape, finish_stored, j, from, pixels, width));
}
