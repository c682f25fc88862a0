/* The depth of a dense layer: the weights of one output channel. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

INLINE size_t depth_of(const kern_shape *s) {
  return (size_t)s->kernel_height * s->kernel_width * s->input_channels;
}
