/* How a dense layer is split among threads. */
#pragma once

#include "base/sizes.h"

#include <kern/plugin.h>

/* Each thread reads all of what is not split. So they share the output's channels, and not its pixels, where
 * the weights far outweigh the input. Winograd's weights are several times as large. */
static inline bool splits_channels(size_t pixels, size_t channels, size_t thread_count, bool is_winograd) {
  enum { CHANNELS_PER_PIXEL = 8, WINOGRAD_PIXELS = 256 };
  const bool has_few_pixels =
      pixels < (is_winograd ? WINOGRAD_PIXELS * thread_count : channels / CHANNELS_PER_PIXEL);
  return thread_count > 1 && has_few_pixels && channels / KERN_POINTWISE_CHANNEL_STEP >= thread_count;
}
