/* How many weights one output of a convolution has. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

INLINE size_t taps_of(const kern_shape *s) { return (size_t)s->kernel_height * s->kernel_width; }
/* Of a dense layer. */
INLINE size_t depth_of(const kern_shape *s) { return taps_of(s) * s->input_channels; }
