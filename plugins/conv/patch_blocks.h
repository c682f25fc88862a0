/* The part of blocks.h whose tiles get a patch for each pixel, or pointers to its taps. */
#pragma once

#include "conv/groups.h"
#include "conv/pointers.h"

/* The pixels of a block whose sums wait between the parts of the depth. */
INLINE size_t pixels_in_parts(size_t count) { return even_part(count, MOST_WAITING_PIXELS, PIXEL_GRAIN / 2); }

/* `count` outputs from (y, x), which may go on through the rows. */
static void run_on_patches(layer *l, size_t y, size_t x, size_t count) {
  char *patches = l->stash;
  int32_t terms[MOST_STASHED_PIXELS];
  const kern_dwconv_args *a = &l->args->image;
  const size_t depth = depth_of(a->shape), pitch = pitch_for(a, depth);
  /* Widening the inputs again for each group costs more than reading the weights again for each tile. */
  const size_t least = sizeof(stashed) > sizeof(element) && pitch * PIXEL_GRAIN > STASHED_BYTES
                           ? PIXEL_GRAIN / 2
                           : PIXEL_GRAIN;
  const bool fits = pitch * min_size(count, least) <= STASHED_BYTES;
  const size_t block = !fits ? pixels_in_parts(count)
                       : least < PIXEL_GRAIN
                           ? least
                           : block_pixels(l->has_small_weights, pitch,
                                          min_size(STASHED_BYTES, MOST_STASHED_PIXELS * pitch), count);
  const size_t part_length =
      fits ? depth : (STASHED_BYTES / block - 2 * CACHE_LINE) / sizeof(stashed) / CACHE_LINE * CACHE_LINE;
  job *j = &l->job;
  j->input = patches;
  j->input_step = fits ? pitch : pitch_for(a, part_length);

  for (size_t done = 0; done < count; done += block) {
    const size_t pixels = min_size(block, count - done);

    for (size_t c = l->args->channel_begin; c < l->args->channel_end;
         c = fits ? SIZE_MAX : next_group(c, l->args->channel_end))
      for (size_t first = 0; first < depth; first += part_length) {
        const depth_part part = {first, min_size(part_length, depth - first), j->input_step};
        stash_patches(a, y, x, pixels, part, patches);
        j->units = divide_up(part.length, UNIT_TAPS);
        l->pixel_terms = pixel_terms(a->shape, patches, part, pixels, terms);
        j->resumes = first > 0;
        j->suspends = first + part.length < depth;
        if (fits)
          run_groups(l, y, x, pixels);
        else
          run_group(l, c, first / UNIT_TAPS, y, x, pixels);
      }
    for (x += pixels; x >= a->output_width && done + pixels < count; x -= a->output_width) y++;
  }
}

/* The stack holds one pixel of padding, and then the pointers. */
INLINE size_t padding_bytes(const kern_shape *s) {
  return round_up(s->input_channels * sizeof(stashed), CACHE_LINE);
}

/* Like run_on_patches. A group's weights that would crowd L2 are added a few taps at a time. */
static void run_on_pointers(layer *l, size_t y, size_t x, size_t count) {
  const kern_dwconv_args *a = &l->args->image;
  const kern_shape *s = a->shape;
  job *j = &l->job;
  j->is_indirect = true;
  j->units = s->input_channels / UNIT_TAPS;
  const size_t taps = taps_of(s), tap_bytes = j->units * MAX_VECTORS * WEIGHT_BYTES;
  const size_t part_taps = even_part(taps, max_size(this_machine()->l2_bytes / 6 / tap_bytes, 1), 1);
  j->input_step = taps * sizeof(char *);
  const size_t most = (STASHED_BYTES - padding_bytes(s)) / j->input_step;
  const size_t block = part_taps < taps ? pixels_in_parts(count) : even_part(count, most, PIXEL_GRAIN / 2);
  const char **pointers = (const char **)(l->stash + padding_bytes(s));
  stash_padding((stashed *)l->stash, s->input_channels, s);

  for (size_t done = 0; done < count; done += block) {
    const size_t pixels = min_size(block, count - done);
    stash_pointers(a, y, x, pixels, l->stash, pointers);
    for (size_t c = l->args->channel_begin; c < l->args->channel_end; c = next_group(c, l->args->channel_end))
      for (size_t first = 0; first < taps; first += part_taps) {
        j->input = (const char *)(pointers + first);
        j->runs = min_size(part_taps, taps - first);
        j->resumes = first > 0;
        j->suspends = first + j->runs < taps;
        run_group(l, c, first * j->units, y, x, pixels);
      }
    for (x += pixels; x >= a->output_width && done + pixels < count; x -= a->output_width) y++;
  }
}
