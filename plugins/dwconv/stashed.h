/* Depthwise convolution of any shape, for any arithmetic.
 *
 * Input rows are first copied ("stashed") into a ring buffer on the stack: padded, aligned, widened and
 * dense. So the multiply loop has no edges and no cache set conflicts. An entry of the ring holds GROUP
 * neighbouring taps of one bundle, in two planes.
 *
 *   for each piece of the image that L2 holds
 *     for each bundle
 *       for each row of outputs: stash its new input rows, then for each tile along it add all the taps
 *
 * A bundle is packed as a header, then an entry of weights for each GROUP taps of each kernel row.
 *
 * The including file defines:
 *   element, lanes           the tensor's element, and a vector of sums
 *   GROUP, pixel, decoder    taps per multiply; a bundle as loaded; the constants for loading it
 *   decoder_of(shape), load_pixel(decoder, from), padding_pixel(decoder), make_entry(pixels, entry)
 *   multiply_add(sum, w, x)
 *   padding_adds_nothing(shape)
 *   header_size(shape)       of a packed bundle: two vectors of bias come first, and the weights after it
 *   STORES_DIRECTLY, final_sum(sum, shape), write_outputs(view, bundle, sums, count, output)
 *                            whether final_sum alone makes an output, and what does otherwise */
#pragma once

#include "dwconv/stashed_fill.h"
#include "dwconv/stashed_multiply.h"

enum {
  RING_ENTRIES = (40 << 10) / sizeof(entry),
  MAX_RING_ROWS = 64,
  MAX_PIECE = 56 /* outputs of a row */
};

/* As much of the ring as leaves room in L1 for the rest. The fractions were measured on Zen 4 and Zen 3. */
INLINE size_t entries_in_l1(void) {
  return min_size(RING_ENTRIES, this_machine()->l1d_bytes / 16 * (SIMD_BYTES == 64 ? 14 : 9) / sizeof(entry));
}

INLINE size_t entries_for(const plan *p, size_t outputs, size_t groups) {
  return (outputs - 1) * p->output_step + (groups - 1) * p->group_step + 1;
}

INLINE const entry *weights_of(const plan *p, size_t row) {
  return (const entry *)(p->bundle + header_size(p->v.shape)) + row * p->groups;
}

/* The last pass over a row of a piece. */
INLINE void finish_row(const plan *p, pass *s, size_t y, size_t x, size_t count, entry *sums) {
  const view *v = &p->v;
  uint8_t *output = v->output + y * v->y.output_step + x * v->x.output_step + p->channel * sizeof(element);
  const bool direct = STORES_DIRECTLY && v->shape->output_channels >= BUNDLE;
  s->final = v->shape;
  s->to = direct ? output : (uint8_t *)sums;
  s->to_step = direct ? v->x.output_step : sizeof *sums;
  multiply(p, s, count);
  if (!direct) write_outputs(v, p->bundle, sums->plane, count, output);
}

typedef struct {
  size_t y, x, height, width;
} rectangle;

static void through_ring(const plan *p, const rectangle *piece, entry *ring, entry *sums) {
  const axis *down = &p->v.y;
  const size_t length = entries_for(p, piece->width, p->groups), taps = down->taps;
  const bool skip_padding = padding_adds_nothing(p->v.shape);
  const size_t top = skip_padding ? down->pad : 0,
               bottom = skip_padding ? down->pad + down->inputs : SIZE_MAX;
  entry *rows[2 * MAX_RING_ROWS]; /* twice round, so that any window of it is contiguous */
  for (size_t i = 0; i < taps; i++) rows[i] = rows[taps + i] = ring + i * length;
  size_t next_row = 0, next_slot = 0;
  for (size_t y = piece->y; y < piece->y + piece->height; y++) {
    const size_t origin = y * down->stride, first = max_size(origin, top),
                 end = min_size(origin + taps, bottom);
    for (next_row = max_size(next_row, first); next_row < end; next_row++) {
      stash_row(p, next_row, piece->x * p->v.x.stride, length, rows[next_slot]);
      next_slot = next_slot + 1 == taps ? 0 : next_slot + 1;
    }
    const size_t count = end > first ? end - first : 0;
    pass s = {.rows = rows + next_slot + taps - count,
              .row_count = count,
              .groups = p->groups,
              .weights = weights_of(p, count ? first - origin : 0)};
    finish_row(p, &s, y, piece->x, piece->width, sums);
  }
}

/* For kernels too large for the ring: a part of one kernel row at a time. */
static void row_by_row(const plan *p, const rectangle *piece, entry *ring, entry *sums) {
  const size_t most = (RING_ENTRIES - entries_for(p, piece->width, 1)) / p->group_step + 1;
  for (size_t y = piece->y; y < piece->y + piece->height; y++) {
    pass s = {.rows = &ring, .row_count = 1, .to = (uint8_t *)sums, .to_step = sizeof *sums};
    size_t first = 0, end = p->v.y.taps;
    if (padding_adds_nothing(p->v.shape)) clip(&p->v.y, y * p->v.y.stride, p->v.y.taps, &first, &end);
    for (size_t row = first; row < end; row++)
      for (size_t group = 0; group < p->groups; group += most) {
        s.groups = min_size(most, p->groups - group);
        s.weights = weights_of(p, row) + group;
        stash_row(p, y * p->v.y.stride + row, piece->x * p->v.x.stride + group * GROUP,
                  entries_for(p, piece->width, s.groups), ring);
        multiply(p, &s, piece->width);
        s.partial = sums;
      }
    s.row_count = 0;
    finish_row(p, &s, y, piece->x, piece->width, sums);
  }
}

/* How many outputs fit a row of `capacity` entries. */
INLINE size_t outputs_within(const plan *p, size_t capacity, size_t groups) {
  const size_t one = entries_for(p, 1, groups);
  return capacity < one ? 0 : min_size(MAX_PIECE, (capacity - one) / p->output_step + 1);
}

static void select_bundle(plan *p, size_t index) {
  const kern_shape *shape = p->v.shape;
  p->bundle = (const char *)p->v.packed + index * bundle_size(shape);
  p->channel = bundle_start(index, BUNDLE, shape->output_channels);
  if (shape->multiplier > 1) plan_repetition(shape, p->channel, BUNDLE * sizeof(element), &p->repeated);
}

static void convolve_view(const view *given) {
  plan p = {.v = is_one_column(given->shape) ? turned_view(given) : *given,
            .decode = decoder_of(given->shape),
            .spacing = GROUP};
  const view *v = &p.v;
  while (v->x.stride % p.spacing) p.spacing /= 2;
  p.output_step = v->x.stride / p.spacing;
  p.group_step = GROUP / p.spacing;
  p.groups = divide_up(v->x.taps, GROUP);
  p.gathers = v->shape->multiplier > 1 || v->shape->output_channels < BUNDLE;
  p.pixels_per_bundle = divide_up(BUNDLE, v->shape->output_channels);
  p.ahead = (v->y.taps > 1 ? v->y.stride * v->y.input_step : CACHE_LINE) + BUNDLE * sizeof(element) - 1;

  const size_t possible =
      v->y.taps <= MAX_RING_ROWS ? outputs_within(&p, RING_ENTRIES / v->y.taps, p.groups) : 0;
  const bool fits = possible >= min_size((MAX_TILE + 1) / 2, v->x.outputs);
  size_t comfortable = outputs_within(&p, entries_in_l1() / v->y.taps, p.groups);
  /* With few taps there is little work to hide a miss, so the next bundle must find these lines in L1. */
  if (v->y.taps == 1 && v->x.taps <= 8)
    comfortable = min_size(comfortable, pixels_in_l1(this_machine(), v->x.input_step) / 4);
  comfortable = max_size(comfortable, min_size(possible, MAX_TILE));
  const size_t width =
      even_part(v->x.outputs, fits ? comfortable : outputs_within(&p, RING_ENTRIES / 2, 1), MAX_TILE);
  const size_t channels = v->shape->output_channels;
  /* All bundles visit a piece before the next, so it should stay in L2. But each piece stashes its top rows
   * again, so it must also be several times as tall as the kernel. */
  const size_t band_pixels =
      this_machine()->l2_bytes / 4 / sizeof(element) / channels / (v->x.stride + 1) / v->y.stride;
  const size_t height = even_part(v->y.outputs, max_size(band_pixels / width, 4 * v->y.taps - 3), 1);

  entry ring[RING_ENTRIES], sums[MAX_PIECE];
  for (size_t y = 0; y < v->y.outputs; y += height)
    for (size_t x = 0; x < v->x.outputs; x += width) {
      const rectangle piece = {y, x, min_size(height, v->y.outputs - y), min_size(width, v->x.outputs - x)};
      for (size_t bundle = 0; bundle * BUNDLE < channels; bundle++) {
        select_bundle(&p, bundle);
        (fits ? through_ring : row_by_row)(&p, &piece, ring, sums);
      }
    }
}

static void run_stashed(const kern_dwconv_args *args) { for_each_view(args, convolve_view); }
