/* Turns a requantization descriptor into what kernels use, for requantize and dwconv alike. */
#pragma once

#include <kern/plugin.h>

/* Checks `desc`, and fills in the shape's rounding and output range. `prefix` starts field names in errors.
 */
kern_status scales_check(const kern_requantize_desc *desc, const char *prefix, kern_shape *shape);

/* One per output channel of `shape`, which also learns whether any is large. NULL if memory is short. */
kern_scale *scales_create(const kern_requantize_desc *desc, kern_shape *shape);
