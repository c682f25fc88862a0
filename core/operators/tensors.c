#include "operators/tensors.h"

#include "base/memory.h"

#include <string.h>

void *transpose_to_hwc(const kern_shape *shape, size_t filters, size_t channels, const void *chw) {
  const size_t taps = (size_t)shape->kernel_height * shape->kernel_width, element = type_size(shape->type);
  char *hwc = allocate(filters * taps * channels, element, "the transposed weights");
  const char *from = chw;
  for (size_t filter = 0; hwc && filter < filters; filter++)
    for (size_t c = 0; c < channels; c++)
      for (size_t tap = 0; tap < taps; tap++, from += element)
        memcpy(hwc + ((filter * taps + tap) * channels + c) * element, from, element);
  return hwc;
}

kern_status check_residual_overlap(const kern_shape *shape, size_t pixels, const void *residual,
                                   size_t residual_pixel_stride, const void *output,
                                   size_t output_pixel_stride, size_t output_bytes) {
  size_t bytes = 0;
  if (residual == NULL || (residual == output && residual_pixel_stride == output_pixel_stride))
    return KERN_OK;
  if (!span_bytes(pixels, residual_pixel_stride, shape->output_channels, type_size(shape->type), &bytes))
    return REFUSE("residual_pixel_stride is %zu; the size overflows the address space",
                  residual_pixel_stride);
  if (overlaps(residual, bytes, output, output_bytes))
    return REFUSE("output overlaps residual; they must be apart, or the same with the same pixel stride");
  return KERN_OK;
}
