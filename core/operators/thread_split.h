/* How a dense layer is split among threads: by its pixels, by its output's channels, or by both. */
#pragma once

#include "base/sizes.h"

#include <kern/plugin.h>

typedef struct {
  size_t pixels, pixel_grain, channels, channel_grain;
  bool is_winograd;
} dense_size;

/* Of the slowest thread. It reads the weights of its own channels, and the inputs of its own pixels. Those
 * cost as much as a few more pixels, and a few more channels. Winograd's weights are several times as large.
 */
static inline uint64_t cost_of_split(const dense_size *s, size_t pixel_pieces, size_t channel_pieces) {
  enum { WEIGHTS_AS_PIXELS = 4, WINOGRAD_WEIGHTS_AS_PIXELS = 48, INPUTS_AS_CHANNELS = 32 };
  const uint64_t pixels =
                     min_size(divide_up(divide_up(s->pixels, s->pixel_grain), pixel_pieces) * s->pixel_grain,
                              s->pixels),
                 channels = min_size(divide_up(divide_up(s->channels, s->channel_grain), channel_pieces) *
                                         s->channel_grain,
                                     s->channels);
  return (pixels + (s->is_winograd ? WINOGRAD_WEIGHTS_AS_PIXELS : WEIGHTS_AS_PIXELS)) *
         (channels + INPUTS_AS_CHANNELS);
}

static inline dense_size direct_size(size_t pixels, size_t channels) {
  return (dense_size){pixels, 1, channels, KERN_POINTWISE_CHANNEL_STEP, false};
}

/* For a caller that splits only one of them. */
static inline bool splits_channels(dense_size size, size_t thread_count) {
  return cost_of_split(&size, 1, thread_count) < cost_of_split(&size, thread_count, 1);
}

/* Into how many pieces to cut the pixels, if the channels are cut too; else 0. */
static inline size_t pixel_pieces_beside_channels(const dense_size *s, size_t thread_count) {
  size_t best = 0;
  uint64_t least = cost_of_split(s, thread_count, 1);
  for (size_t channel_pieces = 2; channel_pieces <= thread_count; channel_pieces++) {
    const size_t pieces = min_size(thread_count / channel_pieces, divide_up(s->pixels, s->pixel_grain));
    const uint64_t cost = cost_of_split(s, pieces, channel_pieces);
    if (cost < least) least = cost, best = pieces;
  }
  return best;
}
