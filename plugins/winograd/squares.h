/* The sizes of square tiles, for 3x3 layers. The including file defines header_size(shape). */
#pragma once

#include "winograd/layout.h"

enum { TAPS = 3, MOST_SIDE = KERN_WINOGRAD_STEP, MOST_REACH = MOST_SIDE + TAPS - 1 };

INLINE size_t reach_of(size_t side) { return side + TAPS - 1; }
INLINE size_t points_of(size_t side) { return reach_of(side) * reach_of(side); }
INLINE products products_of(const kern_shape *s, size_t side) {
  return (products){points_of(side), s->input_channels, s->output_channels, header_size(s)};
}
