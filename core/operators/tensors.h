/* What the convolutions share in taking a caller's weights and tensors. */
#pragma once

#include "base/validate.h"

#include <kern/plugin.h>

/* A copy of `filters` filters, each of `channels` by the shape's taps, with the channels last. The caller
 * frees it. If memory runs short it is NULL, and the error is set. */
void *transpose_to_hwc(const kern_shape *shape, size_t filters, size_t channels, const void *chw);

/* That a row of `inputs` pixels and one of `outputs`, which may be 0, fit and are apart. `field` is the
 * caller's name for the first count. It is inline, since a stream's push may take only tens of nanoseconds.
 */
static inline kern_status check_rows_apart(const kern_shape *shape, const char *field, size_t inputs,
                                           const void *input, size_t input_pixel_stride, size_t outputs,
                                           const void *output, size_t output_pixel_stride,
                                           size_t *output_bytes) {
  const size_t element = type_size(shape->type);
  size_t input_bytes = 0;
  if (!span_bytes(inputs, input_pixel_stride, shape->input_channels, element, &input_bytes) ||
      (outputs && !span_bytes(outputs, output_pixel_stride, shape->output_channels, element, output_bytes)))
    return REFUSE("%s is %zu; with the pixel strides, the size overflows the address space", field, inputs);
  return outputs && overlaps(input, input_bytes, output, *output_bytes)
             ? REFUSE("output overlaps input; they must be apart")
             : KERN_OK;
}

/* A residual may be NULL, apart from the output, or the output itself. */
kern_status check_residual_overlap(const kern_shape *shape, size_t pixels, const void *residual,
                                   size_t residual_pixel_stride, const void *output,
                                   size_t output_pixel_stride, size_t output_bytes);
