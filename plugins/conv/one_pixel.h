/* The part of blocks.h for a single pixel. */
#pragma once

#include "conv/groups.h"

/* One pixel has too few sums to hide their latency, and reads each weight only once. So it takes several of
 * the usual groups at a time. */
enum { GROUPS_AT_ONCE = (MAX_SUMS < 8 ? 4 : 8) / USUAL_VECTORS };

NOINLINE void run_groups_at_once(layer *l, size_t channel, size_t y, size_t x) {
  enum { AHEAD = 768, CHANNELS = USUAL_VECTORS * LANES };
  job *j = &l->job;
  tile_sums sums[GROUPS_AT_ONCE];
  UNROLLED (g, GROUPS_AT_ONCE) {
    load_sums(aim_at_group(l, channel + g * CHANNELS, USUAL_VECTORS, 0, y, x), sums[g], 1, USUAL_VECTORS);
    begin_sums(j, sums[g], 1, USUAL_VECTORS);
  }
  tile_inputs in = {.bases = {j->input}};
  const size_t unit_weights = (size_t)USUAL_VECTORS * WEIGHT_BYTES, apart = USUAL_VECTORS * l->vector_size;
  const char *weights = j->weights - (GROUPS_AT_ONCE - 1) * apart, *end = weights + j->units * unit_weights;
  for (; weights + STEP_UNITS * unit_weights <= end; weights += STEP_UNITS * unit_weights) {
    UNROLLED (g, GROUPS_AT_ONCE) {
      UNROLLED (line, STEP_UNITS * unit_weights / CACHE_LINE)
        prefetch(weights + g * apart, AHEAD + line * CACHE_LINE);
      add_units(sums[g], &in, weights + g * apart, STEP_UNITS, 1, USUAL_VECTORS);
    }
    advance_inputs(&in, (size_t)STEP_UNITS * UNIT_BYTES, 1);
  }
  for (; weights != end; weights += unit_weights) {
    UNROLLED (g, GROUPS_AT_ONCE) add_units(sums[g], &in, weights + g * apart, 1, 1, USUAL_VECTORS);
    advance_inputs(&in, UNIT_BYTES, 1);
  }
  const bool in_registers = finishes_in_registers(j, USUAL_VECTORS);
  UNROLLED (g, GROUPS_AT_ONCE)
    end_tile(aim_at_group(l, channel + g * CHANNELS, USUAL_VECTORS, 0, y, x), sums[g], in_registers, 1,
             USUAL_VECTORS);
}

/* One output of a 1x1 layer without padding. A short residual needs the one spare tile for each group in
 * turn. */
static void run_on_one_pixel(layer *l, size_t y, size_t x) {
  enum { CHANNELS = USUAL_VECTORS * LANES, AT_ONCE = GROUPS_AT_ONCE * CHANNELS };
  const kern_conv_args *args = l->args;
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  const element *pixel = (const element *)a->input + y * s->stride_height * a->input_row_stride +
                         x * s->stride_width * a->input_pixel_stride;
  job *j = &l->job;
  j->input = reads_in_place(s) ? (const char *)pixel : l->stash;
  if (!reads_in_place(s)) stash_exactly((stashed *)l->stash, pixel, s->input_channels, s);
  j->units = divide_up(s->input_channels, UNIT_TAPS);
  l->pixel_terms = pixel_terms(s, j->input, (depth_part){0, s->input_channels, 0}, 1, &l->pixel_term);
  const size_t end =
      args->residual ? min_size(args->channel_end, args->residual_channels) : args->channel_end;
  size_t channel = args->channel_begin;
  for (; channel + AT_ONCE <= end &&
         vectors_from(channel + AT_ONCE - CHANNELS, args->channel_end) == USUAL_VECTORS;
       channel += AT_ONCE)
    run_groups_at_once(l, channel, y, x);
  for (; channel < args->channel_end; channel = next_group(channel, args->channel_end))
    run_group(l, channel, 0, y, x, 1);
}
