/* Which of the strategies of blocks.h a call takes. */
#pragma once

#include "conv/blocks.h"
#include "conv/columns.h"

/* ---- What each strategy can do ---- */

INLINE bool is_unpadded_1x1(const kern_shape *s) {
  return depth_of(s) == s->input_channels && s->max_pad_height == 0 && s->max_pad_width == 0;
}

static bool can_run_in_place(const kern_shape *s) { return reads_in_place(s) && is_unpadded_1x1(s); }

/* Kernel rows that were filled up to whole units can be read only from stashed rows. */
static bool can_stash_patches(const kern_shape *s) {
  return !has_whole_unit_rows(s) || stretch_of(s) % UNIT_TAPS == 0;
}

static bool can_stash_rows(const kern_shape *s) {
  return !can_stash_patches(s) ||
         (has_whole_unit_rows(s) && most_stashed_columns(s, STASHED_BYTES) >= PIXEL_GRAIN);
}

static bool can_stash_pointers(const kern_shape *s) {
  return reads_in_place(s) &&
         padding_bytes(s) + (uint64_t)taps_of(s) * sizeof(char *) * MOST_WAITING_PIXELS <= STASHED_BYTES;
}

static bool can_take_single_pixels(const kern_shape *s) {
  return is_unpadded_1x1(s) && (reads_in_place(s) || s->input_channels * sizeof(stashed) <= STASHED_BYTES);
}

/* ---- Which one should ---- */

/* Each tap starts a tile's loop anew, which only many channels repay. One vector of outputs would have too
 * few sums in such a tile. */
INLINE bool suits_pointers(const kern_shape *s, size_t channels) {
  enum { MANY_UNITS = 32 };
  return s->input_channels / UNIT_TAPS >= MANY_UNITS && channels > LANES && can_stash_pointers(s);
}

/* With rows of fewer outputs than fill a tile, patches are better: a tile can go on into the next row.
 * Patches also spread a pixel's inputs over L1's sets. */
INLINE bool suits_stashed_rows(const kern_dwconv_args *a, size_t channels) {
  const kern_shape *s = a->shape;
  if (!can_stash_patches(s)) return true;
  return a->output_width >= tile_pixels(vectors_from(0, channels)) * 2 / 3 &&
         s->stride_width <= s->kernel_width && s->stride_height <= s->kernel_height &&
         s->input_channels * sizeof(stashed) * s->stride_width % 1024 != 0 && can_stash_rows(s);
}

static strategy best_strategy(const kern_conv_args *args, const kern_machine *m) {
  const kern_dwconv_args *a = &args->image;
  const size_t channels = args->channel_end - args->channel_begin;
  if (a->output_height * a->output_width == 1 && can_take_single_pixels(a->shape)) return ONE_BY_ONE;
  if (can_run_in_place(a->shape) && (a->output_height == 1 || a->output_width >= PIXEL_GRAIN))
    return IN_PLACE;
  const bool likes_pointers = suits_pointers(a->shape, channels);
  if ((!likes_pointers || has_small_weights(args, m)) && suits_stashed_rows(a, channels)) return ON_ROWS;
  return likes_pointers ? ON_POINTERS : ON_PATCHES;
}

static void convolve_in_best_way(const kern_conv_args *args, call_extras extras) {
  if (!is_column(&args->image)) {
    convolve(args, best_strategy(args, this_machine()), extras);
    return;
  }
  const kern_shape shape = turned_shape(args->image.shape);
  const kern_conv_args turned = turned_args(args, &shape);
  convolve(&turned, best_strategy(&turned, this_machine()), extras);
}
