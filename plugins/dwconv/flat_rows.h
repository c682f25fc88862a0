/* The part of flat.h that moves rows between the tensors and the stack. */
#pragma once

#include "dwconv/repetition.h"
#include "dwconv/view.h"

enum {
  FOUR = 4, /* vectors of outputs are made in fours */
  RING_LANES = 6144,
  ROW_LANES = 3072,
  SUM_VECTORS = 1024 / LANES, /* of a strip, at most */
  MAX_GROUPS = 256,           /* of taps across, in one pass */
  PART_TAPS = 128
};

typedef lanes unaligned_lanes __attribute__((aligned(4)));

/* The pixels that a vector has room for, and those that a load of one touches. */
INLINE size_t whole_pixels(size_t channels) { return LANES / channels; }
INLINE size_t touched_pixels(size_t channels) { return divide_up(LANES, channels); }

/* For one strip. Sizes are in lanes unless they say otherwise. */
typedef struct {
  size_t channels, vector_step, vectors;
  size_t spacing; /* pixels from one group of taps that is stashed to the next */
  size_t phases, row_pixels;
  size_t phase_used, phase_lanes;
  size_t groups;
  lane_mask picked_lanes;        /* of the first phase, in as many vectors as the stride */
  uint32_t group_at[MAX_GROUPS]; /* bytes from the start of a window's row */
} plan;

/* Whether permutes split a row by the phase of the stride. Past a stride of 2 it takes two for each vector,
 * and wider pixels are copied as quickly one by one. */
INLINE bool picks_by_permutes(size_t stride, size_t channels) {
  return SIMD_BYTES == 64 && stride > 1 && stride <= (channels <= 2 ? 4 : 2);
}

static void make_plan(const view *v, size_t outputs, size_t taps, plan *p) {
  const size_t channels = v->shape->output_channels, stride = v->x.stride, pixels = whole_pixels(channels);
  p->channels = channels;
  p->vector_step = pixels * channels;
  p->vectors = divide_up(outputs, FOUR * pixels) * FOUR;
  p->spacing = stride % GROUP ? 1 : GROUP;
  p->groups = divide_up(taps, GROUP);
  p->phases = min_size(stride, p->groups * GROUP) / p->spacing;
  const size_t reach = (p->groups - 1) * GROUP / stride;
  p->phase_used = (outputs + reach) * channels;
  p->phase_lanes = round_up(p->vectors * p->vector_step + reach * channels, LANES) + LANES;
  p->row_pixels = (outputs + reach) * stride +
                  (picks_by_permutes(stride, channels) ? stride : 1) * touched_pixels(channels) + GROUP;
  for (size_t pixel = 0, lane = 0; picks_by_permutes(stride, channels) && lane < LANES; pixel++)
    for (size_t c = 0; c < channels && lane < LANES; c++)
      p->picked_lanes[lane++] = (int32_t)(stride * pixel * channels + c);
  for (size_t i = 0, phase = 0, column = 0; i < p->groups; i++) {
    p->group_at[i] =
        (uint32_t)(((p->spacing > 1 ? phase / GROUP : phase) * p->phase_lanes + column * channels) *
                   sizeof(int32_t));
    for (phase += GROUP; phase >= stride; phase -= stride) column++;
  }
}

/* May write up to a vector further. */
INLINE void spread_value(element value, size_t count, element *to) {
  typedef element elements __attribute__((vector_size(SIMD_BYTES)));
  const elements values = value - (elements){0}; /* adding would lose the sign of -0 */
  for (size_t i = 0; i < count; i += LANES) {
    memcpy(to + i, &values, LANES * sizeof(element));
    OPAQUE(to); /* or it becomes a call to memset */
  }
}

INLINE void copy_pixel(element *to, const element *from, size_t channels) {
  if (HAS_MASKS)
    store_first(to, channels * sizeof *to, load_first(from, channels * sizeof *from));
  else
    copy_short(to, from, channels * sizeof *to);
}

/* Padded row `y` from padded column `x`, with an element for each output channel. */
INLINE void gather_row(const view *v, const plan *p, size_t y, size_t x, element *to) {
  const size_t channels = p->channels, multiplier = v->shape->multiplier, row = y - v->y.pad;
  size_t first = 0, end = 0;
  if (row < v->y.inputs) clip(&v->x, x, p->row_pixels, &first, &end);
  spread_value(padding_of(v->shape), first * channels, to);
  if (first < end) {
    const size_t step = v->x.input_step / sizeof(element);
    const element *from = (const element *)(v->input + row * v->y.input_step) + (x + first - v->x.pad) * step;
    if (multiplier == 1 && step == channels)
      memcpy(to + first * channels, from, (end - first) * channels * sizeof(element));
    else if (multiplier == 1 && channels > 2)
      for (size_t i = first; i < end; i++, from += step) copy_pixel(to + i * channels, from, channels);
    else if (step == v->shape->input_channels)
      repeat_row(from, (end - first) * step, multiplier, to + first * channels);
    else
      for (size_t c = 0; c < channels; c++)
        for (size_t i = first, at = c / multiplier; i < end; i++, at += step) to[i * channels + c] = from[at];
  }
  spread_value(padding_of(v->shape), (p->row_pixels - end) * channels, to + end * channels);
}

/* Each store overwrites the excess of the one before. */
INLINE void pick_in_stores_of(size_t bytes, const int32_t *from, size_t step, size_t channels, size_t used,
                              int32_t *to) {
  size_t i = 0;
  for (; i + FOUR * channels <= used; i += FOUR * channels, from += FOUR * step)
    UNROLLED (k, FOUR) memcpy(to + i + k * channels, from + k * step, bytes);
  for (; i < used; i += channels, from += step) memcpy(to + i, from, bytes);
}

/* Copies every `stride`th pixel, until `used` lanes are filled. */
INLINE void pick_pixels(const plan *p, const int32_t *from, size_t stride, int32_t *to) {
  const size_t channels = p->channels, used = p->phase_used, step = stride * channels;
#if SIMD_BYTES == 64
  if (picks_by_permutes(stride, channels)) {
    const __m512i numbers = (__m512i)p->picked_lanes;
    const lane_mask is_near = p->picked_lanes < (int32_t)(2 * LANES);
    for (size_t i = 0, vector_step = p->vector_step; i < used; i += vector_step) {
      const float *at = (const float *)from + stride * i;
      vf32 picked = _mm512_permutex2var_ps(f_load(at), numbers, f_load(at + LANES));
      if (stride > 2)
        picked = f_select(
            is_near, picked,
            _mm512_permutex2var_ps(f_load(at + 2 * LANES), numbers, f_load(at + (stride - 1) * LANES)));
      f_store((float *)to + i, picked);
    }
    return;
  }
#endif
  if (channels == 1)
    pick_in_stores_of(sizeof *to, from, step, 1, used, to);
  else if (channels <= 4)
    pick_in_stores_of(4 * sizeof *to, from, step, channels, used, to);
  else
    pick_in_stores_of(SIMD_BYTES, from, step, channels, used, to);
}

INLINE void make_groups(const view *v, const plan *p, const element *row, size_t count, int32_t *to) {
  const kern_shape shape = *v->shape; /* a copy, which stores cannot alias */
  const size_t channels = p->channels;
  for (size_t i = 0; i < count; i += LANES)
    *(unaligned_lanes *)(to + i) = load_group(row + i, channels, &shape);
}

/* A row on its way, and for a stride the groups of taps that start at each of its lanes. Floats are their own
 * groups. */
typedef struct {
  _Alignas(CACHE_LINE) element row[ROW_LANES + 4 * LANES];
  int32_t groups[GROUP > 1 ? ROW_LANES + 4 * LANES : 1];
} row_buffers;

INLINE void stash_row(const view *v, const plan *p, size_t y, size_t x, row_buffers *b, int32_t *to) {
  gather_row(v, p, y, x, b->row);
  if (v->x.stride > 1 && GROUP > 1) make_groups(v, p, b->row, p->phase_used * v->x.stride, b->groups);
  const int32_t *groups = GROUP > 1 ? b->groups : (const int32_t *)b->row;
  for (size_t phase = 0; phase < p->phases; phase++, to += p->phase_lanes) {
    /* The last vectors multiply these lanes too. They must not hold denormals, which are slow. */
    for (size_t i = p->phase_used / LANES * LANES; i < p->phase_lanes && GROUP == 1; i += LANES) {
      *(lanes *)(to + i) = (lanes){0};
      OPAQUE(to);
    }
    if (v->x.stride == 1)
      make_groups(v, p, b->row, p->phase_used, to);
    else
      pick_pixels(p, groups + phase * p->spacing * p->channels, v->x.stride, to);
  }
}

INLINE void scatter_row(const view *v, size_t y, size_t x, size_t count, const element *from) {
  const size_t channels = v->shape->output_channels, step = v->x.output_step / sizeof(element);
  element *to = (element *)(v->output + y * v->y.output_step) + x * step;
  if (step == channels)
    memcpy(to, from, count * channels * sizeof(element));
  else if (channels > 2)
    for (size_t i = 0; i < count; i++) copy_pixel(to + i * step, from + i * channels, channels);
  else
    for (size_t c = 0; c < channels; c++)
      for (size_t i = 0; i < count; i++) to[i * step + c] = from[i * channels + c];
}
