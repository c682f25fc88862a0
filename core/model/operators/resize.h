/* Resizes images, whose channels come last, to the height and width in the second input. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool is_bilinear; /* otherwise it takes the nearest pixel */
  bool aligns_corners, has_half_pixels;
} resize_options;

extern const node_kind resize_kind;
