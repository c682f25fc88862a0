/* Resizes images, whose channels come last, to the height and width in the second input. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool is_bilinear; /* otherwise it takes the nearest pixel */
  bool aligns_corners, has_half_pixels;
} resize_options;

extern const node_kind resize_kind;
/* The same with the places given: a kern_blend for each of the output's rows, and one for each of its
 * columns, as I32. They must lie within the image, and must never go back. Of the options, only is_bilinear
 * counts. */
extern const node_kind blend_kind;
