/* Depthwise convolution on no more channels than a vector has lanes, for any arithmetic. A vector holds
 * several neighbouring outputs, so the packed bias and weights repeat across its lanes.
 *
 *   for each strip that fits the buffers, for each band of it
 *     for each input row: pad it, make it dense, and split it by the phase of the stride
 *     for each row of outputs, for each 4 or 8 vectors along it: add all the taps
 *
 * After the split, what one tap reads for neighbouring outputs lies side by side, at any stride. A lane of it
 * holds GROUP neighbouring taps.
 *
 * The including file defines:
 *   element, lanes, GROUP                the tensor's element, a vector of sums, and the taps in one multiply
 *   padding_of(shape), load_group(from, channels, shape), multiply_add(sum, w, x)
 *   flat_header_size(shape)              the bytes before the packed weights, starting with the bias
 *   finish(view, sums, count, step, to)  stores each vector of sums as outputs, `step` apart */
#pragma once

#include "dwconv/view.h"

enum {
  FOUR = 4, /* vectors of outputs are made in fours */
  BAND_LANES = 6144,
  ROW_LANES = 1024,
  MAX_TAPS = 256,
  MAX_STRIDE = 4
};

typedef lanes unaligned_lanes __attribute__((aligned(4)));

/* The pixels that a vector has room for, and those that a load of one touches. */
INLINE size_t whole_pixels(size_t channels) { return LANES / channels; }
INLINE size_t touched_pixels(size_t channels) { return divide_up(LANES, channels); }

/* The widest strip that the buffers hold. Each band copies its top rows again, so they must hold nearly twice
 * the kernel's height. */
INLINE size_t most_outputs(const kern_shape *shape) {
  const size_t channels = shape->output_channels, unit = FOUR * whole_pixels(channels);
  const size_t room =
      min_size(BAND_LANES / (2 * shape->kernel_height - 1), ROW_LANES) / shape->stride_width / channels;
  const size_t beyond = shape->kernel_width + 3 * touched_pixels(channels);
  return (room - min_size(room, beyond)) / unit * unit;
}

INLINE bool fits_flat(const kern_shape *shape) {
  return shape->output_channels <= LANES &&
         (uint64_t)shape->kernel_height * shape->kernel_width <= MAX_TAPS &&
         shape->stride_height <= MAX_STRIDE && shape->stride_width <= MAX_STRIDE && most_outputs(shape) > 0;
}

static size_t flat_size(const kern_shape *shape) {
  return flat_header_size(shape) +
         shape->kernel_height * divide_up(shape->kernel_width, GROUP) * sizeof(lanes);
}

/* For one strip. Sizes are in lanes unless they say otherwise. */
typedef struct {
  size_t channels, vector_step, vectors;
  size_t spacing; /* pixels from one group of taps that is staged to the next */
  size_t phases, row_pixels;
  size_t phase_used, phase_lanes;
  size_t groups;
  uint32_t group_at[MAX_TAPS]; /* bytes from the corner of a window */
} plan;

INLINE void make_plan(const view *v, size_t outputs, plan *p) {
  const size_t channels = v->shape->output_channels, stride = v->x.stride, pixels = whole_pixels(channels);
  p->channels = channels;
  p->vector_step = pixels * channels;
  p->vectors = divide_up(outputs, FOUR * pixels) * FOUR;
  p->spacing = stride % GROUP ? 1 : GROUP;
  p->phases = stride / p->spacing;
  const size_t groups_across = divide_up(v->x.taps, GROUP);
  p->groups = v->y.taps * groups_across;
  const size_t reach = (groups_across - 1) * GROUP / stride;
  p->phase_used = (outputs + reach) * channels;
  p->phase_lanes = divide_up(p->vectors * p->vector_step + reach * channels, LANES) * LANES + LANES;
  p->row_pixels = (outputs + reach) * stride + touched_pixels(channels) + GROUP;
  for (size_t i = 0, tap = 0; i < groups_across; i++, tap += GROUP)
    p->group_at[i] =
        (uint32_t)((tap % stride / p->spacing * p->phase_lanes + tap / stride * channels) * sizeof(int32_t));
  for (size_t i = groups_across; i < p->groups; i++)
    p->group_at[i] =
        p->group_at[i - groups_across] + (uint32_t)(p->phases * p->phase_lanes * sizeof(int32_t));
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
    else if (multiplier == channels)
      for (size_t i = first; i < end; i++, from += step) spread_value(*from, 1, to + i * channels);
    else
      for (size_t c = 0; c < channels; c++)
        for (size_t i = first, at = c / multiplier; i < end; i++, at += step) to[i * channels + c] = from[at];
  }
  spread_value(padding_of(v->shape), (p->row_pixels - end) * channels, to + end * channels);
}

/* Past stride 1 it goes a pixel at a time, each store overwriting the excess of the one before. */
INLINE void split_phases(const view *v, const plan *p, const element *row, int32_t *to) {
  const kern_shape shape = *v->shape;
  const size_t channels = p->channels, used = p->phase_used;
  const size_t step = v->x.stride == 1 ? LANES : channels, row_step = step * v->x.stride;
  for (size_t phase = 0; phase < p->phases; phase++, to += p->phase_lanes) {
    /* The last vectors multiply these lanes too. They must not hold denormals, which are slow. */
    for (size_t i = used / LANES * LANES; i < p->phase_lanes; i += LANES) {
      *(lanes *)(to + i) = (lanes){0};
      OPAQUE(to);
    }
    const element *from = row + phase * p->spacing * channels;
    for (size_t i = 0; i < used; i += step, from += row_step)
      *(unaligned_lanes *)(to + i) = load_group(from, channels, &shape);
  }
}

INLINE void multiply(const view *v, const plan *p, const int32_t *corner, size_t count, element *to) {
  const size_t step = p->vector_step;
  const lanes *weights = (const lanes *)((const char *)v->packed + flat_header_size(v->shape));
  lanes sums[2 * FOUR];
  UNROLLED (i, count) sums[i] = *(const lanes *)v->packed;
  const uint32_t *at = p->group_at, *end = at + p->groups;
  do {
    lanes w = *weights++;
    IN_REGISTER(w);
    pixel_cursor inputs = {(uintptr_t)corner + *at, step * sizeof(int32_t)};
    UNROLLED (i, count) {
      sums[i] = multiply_add(sums[i], w, *(const unaligned_lanes *)pixel_at(&inputs, i));
    }
  } while (++at != end);
  UNROLLED (i, count) IN_REGISTER(sums[i]);
  finish(v, sums, count, step, to);
}

NOINLINE void multiply_row(const view *v, const plan *p, const int32_t *corner, element *to) {
  const size_t pair = (size_t)2 * FOUR, step = pair * p->vector_step;
  for (size_t left = p->vectors / pair; left > 0; left--, corner += step, to += step)
    multiply(v, p, corner, pair, to);
  if (p->vectors % pair) multiply(v, p, corner, FOUR, to);
}

INLINE void scatter_row(const view *v, size_t y, size_t x, size_t count, const element *from) {
  const size_t channels = v->shape->output_channels, step = v->x.output_step / sizeof(element);
  element *to = (element *)(v->output + y * v->y.output_step) + x * step;
  if (step == channels)
    memcpy(to, from, count * channels * sizeof(element));
  else
    for (size_t c = 0; c < channels; c++)
      for (size_t i = 0; i < count; i++) to[i * step + c] = from[i * channels + c];
}

static void convolve_strip(const view *v, size_t x, size_t outputs) {
  _Alignas(CACHE_LINE) int32_t band[BAND_LANES];
  _Alignas(CACHE_LINE) element row[ROW_LANES + 4 * LANES];
  plan p;
  make_plan(v, outputs, &p);
  const size_t row_lanes = p.phases * p.phase_lanes, stride = v->y.stride;
  const size_t most = (BAND_LANES / row_lanes - v->y.taps) / stride + 1;
  for (size_t top = 0; top < v->y.outputs; top += most) {
    const size_t height = min_size(most, v->y.outputs - top);
    for (size_t i = 0; i < (height - 1) * stride + v->y.taps; i++) {
      gather_row(v, &p, top * stride + i, x * v->x.stride, row);
      split_phases(v, &p, row, band + i * row_lanes);
    }
    for (size_t y = 0; y < height; y++) {
      multiply_row(v, &p, band + y * stride * row_lanes, row);
      scatter_row(v, top + y, x, outputs, row);
    }
  }
}

static void convolve_view(const view *v) {
  const size_t width =
      even_part(v->x.outputs, most_outputs(v->shape), FOUR * whole_pixels(v->shape->output_channels));
  for (size_t x = 0; x < v->x.outputs; x += width) convolve_strip(v, x, min_size(width, v->x.outputs - x));
}
