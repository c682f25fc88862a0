/* Depthwise convolution on no more channels than a vector has lanes, for any arithmetic. A vector holds
 * several neighbouring outputs, so the packed bias and weights repeat across its lanes.
 *
 *   for each strip that fits the buffers, for each row of outputs
 *     for each new row of inputs: pad it, make it dense, and split it by the phase of the stride, into a ring
 *     for each 4 or 8 vectors along the row: add all the taps
 *
 * After the split, what one tap reads for neighbouring outputs lies side by side, at any stride. A lane of it
 * holds GROUP neighbouring taps. A kernel that is too large for the ring is added a part of a row at a time.
 *
 * It packs a header and the weights. A kernel of one column then has its weights once more, as one row, for
 * images that are better turned on their side.
 *
 * The including file defines:
 *   element, lanes, GROUP                the tensor's element, a vector of sums, and the taps in one multiply
 *   padding_of(shape), load_group(from, channels, shape), multiply_add(sum, w, x)
 *   flat_header_size(shape), pack_flat_header(shape, constants, to)    the header starts with the bias
 *   packed_group(shape, constants, tap, count)                    the weights of up to GROUP taps
 *   finish(view, sums, count, step, to)  stores each vector of sums as outputs, `step` apart */
#pragma once

#include "dwconv/flat_rows.h"

enum { MAX_RING_ROWS = 128 };

/* The widest strip whose rows the buffers hold, with so many taps across. It is whole tiles, and may be 0. */
INLINE size_t most_outputs(size_t channels, size_t rows, size_t taps, size_t stride) {
  const size_t unit = FOUR * whole_pixels(channels),
               room = min_size(RING_LANES / rows, ROW_LANES) / stride / channels;
  const size_t beyond = (taps + GROUP) / stride + 3 * touched_pixels(channels) + GROUP;
  return min_size(room - min_size(room, beyond), SUM_VECTORS * whole_pixels(channels)) / unit * unit;
}

INLINE bool fits_in_parts(size_t channels, size_t stride) {
  return most_outputs(channels, 1, PART_TAPS, stride) > 0;
}

static bool flat_accepts(const kern_shape *s) {
  return s->output_channels <= LANES &&
         fits_in_parts(s->output_channels,
                       is_one_column(s) ? max_size(s->stride_height, s->stride_width) : s->stride_width);
}

INLINE size_t upright_groups(const kern_shape *s) {
  return s->kernel_height * divide_up(s->kernel_width, GROUP);
}

static size_t flat_size(const kern_shape *s) {
  const size_t turned_groups = is_one_column(s) && GROUP > 1 ? divide_up(s->kernel_height, GROUP) : 0;
  return flat_header_size(s) + (upright_groups(s) + turned_groups) * sizeof(lanes);
}

INLINE lanes *pack_rows(const kern_shape *shape, const kern_constants *constants, size_t rows, size_t taps,
                        lanes *to) {
  for (size_t row = 0; row < rows; row++)
    for (size_t tap = 0; tap < taps; tap += GROUP)
      *to++ = packed_group(shape, constants, row * taps + tap, min_size(taps - tap, GROUP));
  return to;
}

static void flat_pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  pack_flat_header(s, constants, packed);
  lanes *to = (lanes *)((char *)packed + flat_header_size(s));
  const size_t copies = is_one_column(s) && GROUP > 1 ? 2 : 1;
  for (size_t turned = 0; turned < copies; turned++)
    to = pack_rows(s, constants, turned ? 1 : s->kernel_height, turned ? s->kernel_height : s->kernel_width,
                   to);
}

/* Some rows of taps, to be added to one row of outputs. */
typedef struct {
  int32_t *const *rows;
  size_t row_count;
  const lanes *weights;
  lanes *partial; /* where the sums wait between passes */
  bool resumes, suspends;
} pass;

INLINE void multiply(const view *v, const plan *p, const pass *s, size_t first, size_t count, element *to) {
  const size_t step = p->vector_step;
  const lanes *weights = s->weights;
  lanes sums[2 * FOUR];
  if (s->resumes)
    UNROLLED (i, count) sums[i] = s->partial[first + i];
  else
    UNROLLED (i, count) sums[i] = *(const lanes *)v->packed;
  const uint32_t *end = p->group_at + p->groups;
  for (int32_t *const *row = s->rows, *const *last = row + s->row_count; row != last; row++) {
    const uintptr_t corner = (uintptr_t)(*row + first * step);
    const uint32_t *at = p->group_at;
    do {
      lanes w = *weights++;
      IN_REGISTER(w);
      pixel_cursor inputs = {corner + *at, step * sizeof(int32_t)};
      UNROLLED (i, count) sums[i] = multiply_add(sums[i], w, *(const unaligned_lanes *)pixel_at(&inputs, i));
    } while (++at != end);
  }
  UNROLLED (i, count) IN_REGISTER(sums[i]);
  if (s->suspends)
    UNROLLED (i, count) s->partial[first + i] = sums[i];
  else
    finish(v, sums, count, step, to + first * step);
}

NOINLINE void multiply_row(const view *v, const plan *p, const pass *s, element *to) {
  const size_t pair = (size_t)2 * FOUR;
  size_t first = 0;
  for (; first + pair <= p->vectors; first += pair) multiply(v, p, s, first, pair, to);
  if (first < p->vectors) multiply(v, p, s, first, FOUR, to);
}

typedef struct {
  _Alignas(CACHE_LINE) int32_t ring[RING_LANES];
  row_buffers rows;
  lanes partial[SUM_VECTORS];
} buffers;

static void through_ring(const view *v, const lanes *weights, size_t x, size_t outputs, buffers *b) {
  plan p;
  make_plan(v, outputs, v->x.taps, &p);
  const size_t taps = v->y.taps;
  int32_t *rows[2 * MAX_RING_ROWS]; /* twice round, so that any window of it is contiguous */
  for (size_t i = 0; i < taps; i++) rows[i] = rows[taps + i] = b->ring + i * p.phases * p.phase_lanes;
  for (size_t y = 0, next_row = 0, next_slot = 0; y < v->y.outputs; y++) {
    for (next_row = max_size(next_row, y * v->y.stride); next_row < y * v->y.stride + taps; next_row++) {
      stash_row(v, &p, next_row, x * v->x.stride, &b->rows, rows[next_slot]);
      next_slot = next_slot + 1 == taps ? 0 : next_slot + 1;
    }
    multiply_row(v, &p, &(pass){rows + next_slot, taps, weights, NULL, false, false}, b->rows.row);
    scatter_row(v, y, x, outputs, b->rows.row);
  }
}

/* `most` is the taps of one part. */
static void in_parts(const view *v, const lanes *weights, size_t most, size_t x, size_t outputs, buffers *b) {
  int32_t *row = b->ring;
  plan p = {.groups = 0};
  for (size_t y = 0; y < v->y.outputs; y++) {
    pass s = {&row, 1, weights, b->partial, false, false};
    for (size_t ky = 0; ky < v->y.taps; ky++)
      for (size_t tap = 0; tap < v->x.taps; tap += most, s.weights += p.groups, s.resumes = true) {
        const size_t taps = min_size(most, v->x.taps - tap);
        if (p.groups != divide_up(taps, GROUP)) make_plan(v, outputs, taps, &p);
        stash_row(v, &p, y * v->y.stride + ky, x * v->x.stride + tap, &b->rows, row);
        s.suspends = ky + 1 < v->y.taps || tap + taps < v->x.taps;
        multiply_row(v, &p, &s, b->rows.row);
      }
    scatter_row(v, y, x, outputs, b->rows.row);
  }
}

static void convolve_strips(const view *v, const lanes *weights) {
  const size_t channels = v->shape->output_channels, unit = FOUR * whole_pixels(channels);
  const size_t in_ring = v->y.taps <= MAX_RING_ROWS && v->x.taps <= MAX_GROUPS * GROUP
                             ? most_outputs(channels, v->y.taps, v->x.taps, v->x.stride)
                             : 0;
  const size_t part = min_size(v->x.taps, PART_TAPS);
  const size_t width =
      even_part(v->x.outputs, in_ring ? in_ring : most_outputs(channels, 1, part, v->x.stride), unit);
  buffers b;
  for (size_t x = 0; x < v->x.outputs; x += width)
    if (in_ring)
      through_ring(v, weights, x, min_size(width, v->x.outputs - x), &b);
    else
      in_parts(v, weights, part, x, min_size(width, v->x.outputs - x), &b);
}

/* A turned image is gathered a pixel at a time. That repays itself if upright rows would leave most of a tile
 * empty, or if the ring would hold only short ones. */
INLINE bool is_better_turned(const view *v) {
  const size_t channels = v->shape->output_channels, unit = FOUR * whole_pixels(channels);
  if (v->x.outputs <= unit / 2) return v->y.outputs > v->x.outputs;
  return v->y.outputs >= unit && most_outputs(channels, v->y.taps, 1, v->x.stride) < 4 * unit;
}

/* Under a kernel of one column, neighbouring dense pixels are as good as one pixel with more channels. */
static void convolve_turned(const view *v, const lanes *weights) {
  kern_shape wide = *v->shape;

  const size_t pixel_bytes = wide.output_channels * sizeof(element);
  const bool is_dense = wide.multiplier == 1 && v->x.input_step == pixel_bytes &&
                        v->x.output_step == pixel_bytes && v->x.stride == 1 && v->x.pad == 0 &&
                        v->x.inputs >= v->x.outputs;
  const size_t merged = whole_pixels(wide.output_channels),
               count = is_dense && fits_in_parts(merged * wide.output_channels, v->y.stride)
                           ? v->x.outputs / merged
                           : 0,
               done = count * merged;
  if (done < v->x.outputs) {
    const view rest = strip_of(v, done, v->x.outputs - done);
    const view turned = turned_view(&rest);
    convolve_strips(&turned, weights);
  }
  wide.input_channels = wide.output_channels *= merged;
  const axis across = {count, count, merged * pixel_bytes, merged * pixel_bytes, 0, 1, 1};
  if (count > 0) convolve_strips(&(view){&wide, v->packed, v->input, v->output, across, v->y}, weights);
}

static void convolve_view(const view *v) {
  const lanes *weights = (const lanes *)((const char *)v->packed + flat_header_size(v->shape));
  if (is_one_column(v->shape) && is_better_turned(v))
    convolve_turned(v, weights + (GROUP > 1 ? upright_groups(v->shape) : 0));
  else
    convolve_strips(v, weights);
}
