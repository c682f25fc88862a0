/* The packing of float weights, which the matrix product writes too. A group's header is just its bias. */
#pragma once

#include "product/f32.h"

INLINE size_t header_size(const kern_shape *shape) { return (void)shape, sizeof(vf32); }

INLINE bool has_pixel_terms(const kern_shape *shape) { return (void)shape, false; }

#include "conv/layout.h"

/* The first channel of a group's vector. Without masks, a last vector that would be short overlaps the one
 * before. */
INLINE size_t vector_start(size_t v, size_t vectors, size_t channels) {
  return !HAS_MASKS && v > 0 && v + 1 == vectors ? channels - LANES : v * LANES;
}
