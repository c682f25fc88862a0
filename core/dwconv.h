/* The depthwise operator, as creation leaves it for running. */
#pragma once

#include "binding.h"

typedef struct {
  size_t reach; /* of the dilated kernel, in pixels */
  size_t stride, pad_before, pad_after;
} dwconv_axis;

typedef struct {
  dwconv_axis vertical, horizontal;
  bool same_padding;
  size_t input_pixel_stride, output_pixel_stride;
} dwconv_geometry;

struct kern_dwconv {
  binding bound;
  dwconv_geometry geometry;
};
