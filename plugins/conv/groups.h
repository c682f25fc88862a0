/* The part of blocks.h that takes the groups of output channels through a block of pixels. */
#pragma once

#include "conv/patches.h"
#include "product/blocking.h"
#include "product/tiles.h"

enum {
  STASHED_BYTES = 28 << 10,
  MOST_WAITING_PIXELS = 49, /* between parts of the depth: the 7x7 image at the end of many networks */
  MOST_STASHED_PIXELS = 240
};

typedef struct {
  const kern_conv_args *args;
  job job;
  size_t vector_size;
  bool has_small_weights;
  const kern_row_scale *scales;
  const int32_t *pixel_terms; /* of the block */
  int32_t pixel_term;         /* of a single pixel */
  lanes *partial;
  char *stash; /* STASHED_BYTES */
} layer;

/* Points the layer's job at one group, from output (y, x). Making a copy of the job for each group would
 * stall, since wide loads cannot take their bytes from the narrow stores just before. */
INLINE job *aim_at_group(layer *l, size_t channel, size_t vectors, size_t first_unit, size_t y, size_t x) {
  const kern_conv_args *args = l->args;
  job *j = &l->job;
  j->first_channel = channel;
  j->channels = min_size(vectors * LANES, args->channel_end - channel);
  j->header = (const char *)args->image.constants + channel / LANES * l->vector_size;
  j->weights = j->header + vectors * (header_size(args->image.shape) + first_unit * WEIGHT_BYTES);
  j->output = (char *)args->image.output + y * j->output_row_step + x * j->output_step +
              channel * output_size(args->image.shape);
  j->scales = j->scale_step ? l->scales + x : l->scales;
  j->pixel_terms = l->pixel_terms;
  if (args->residual)
    j->residual =
        (const char *)(args->residual + y * args->residual_row_stride + channel) + x * j->residual_step;
  j->partial = l->partial;
  return j;
}

/* One group on `count` pixels from output (y, x), whose inputs the layer's job describes. */
INLINE void run_group(layer *l, size_t channel, size_t first_unit, size_t y, size_t x, size_t count) {
  const kern_conv_args *args = l->args;
  const size_t vectors = vectors_from(channel, args->channel_end);
  job *j = aim_at_group(l, channel, vectors, first_unit, y, x);
  const size_t next = next_group(channel, args->channel_end),
               weight_bytes = j->runs * j->units * WEIGHT_BYTES;
  if (!l->has_small_weights) { /* those of the next part, or of the next group, follow these */
    j->upcoming = j->upcoming_end = (uintptr_t)j->weights + vectors * weight_bytes;
    if (j->suspends)
      j->upcoming_end += vectors * weight_bytes;
    else if (next < args->channel_end)
      j->upcoming_end +=
          vectors_from(next, args->channel_end) * (header_size(args->image.shape) + weight_bytes);
  }
  const char *input = j->input;
  const size_t rows = j->rows;
  compute_by_vectors[vectors - 1](j, count);
  j->input = input, j->rows = rows;
}

static void run_groups(layer *l, size_t y, size_t x, size_t count) {
  for (size_t c = l->args->channel_begin; c < l->args->channel_end; c = next_group(c, l->args->channel_end))
    run_group(l, c, 0, y, x, count);
}
