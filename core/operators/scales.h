/* Turns a requantization descriptor into what kernels use, for every quantized operator. */
#pragma once

#include <kern/plugin.h>

/* Checks `desc`, and fills in the shape's rounding and output range. `prefix` starts field names
 * in errors. */
kern_status scales_check(const kern_requantize_desc *desc, const char *prefix, kern_shape *shape);

static inline kern_rounding rounding_of(kern_requantize_scheme scheme) {
  return scheme == KERN_REQUANTIZE_FP32      ? KERN_ROUNDING_FLOAT
         : scheme == KERN_REQUANTIZE_PRECISE ? KERN_ROUNDING_ONCE
                                             : KERN_ROUNDING_TWICE;
}

/* Any integer but 0, times this, saturates an 8-bit output. So it can stand for every larger scale. */
#define SATURATING_SCALE 65535.0
static inline double cap_scale(double scale) { return scale > SATURATING_SCALE ? SATURATING_SCALE : scale; }

/* For a scale of at least 0 and below 65536. */
kern_scale to_fixed_point(double scale, kern_requantize_scheme scheme);

/* One per output channel of `shape`, which also learns whether any is large. NULL if memory is short. */
kern_scale *scales_create(const kern_requantize_desc *desc, kern_shape *shape);
