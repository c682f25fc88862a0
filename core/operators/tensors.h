/* What the convolutions share in taking a caller's weights and residual. */
#pragma once

#include <kern/plugin.h>

/* A copy of `filters` filters, each of `channels` by the shape's taps, with the channels last. The caller
 * frees it. If memory runs short it is NULL, and the error is set. */
void *transpose_to_hwc(const kern_shape *shape, size_t filters, size_t channels, const void *chw);

/* A residual may be NULL, apart from the output, or the output itself. */
kern_status check_residual_overlap(const kern_shape *shape, size_t pixels, const void *residual,
                                   size_t residual_pixel_stride, const void *output,
                                   size_t output_pixel_stride, size_t output_bytes);
