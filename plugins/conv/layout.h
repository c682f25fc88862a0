/* How dense convolution packs its weights. Beyond what product/job.h asks for, the including file defines:
 *   header_size(shape)            the bytes before the weights, for each vector of a group
 *   has_pixel_terms(shape)        whether each pixel's sums need a number that depends on its inputs */
#pragma once

#include "product/job.h"
#include "taps.h"

/* A first layer's kernel rows are packed as whole units each, with zeros to fill up. The multiply can then
 * read each from a row of the image. The limits make sure that such rows always fit the stack. */
INLINE bool has_whole_unit_rows(const kern_shape *s) {
  const size_t row = (size_t)s->kernel_width * s->input_channels;
  const bool is_small = row <= 64 && s->kernel_height * s->dilation_height <= 16 && s->stride_width <= 4;
  return s->dilation_width == 1 && !has_pixel_terms(s) &&
         (row % UNIT_TAPS == 0 || (is_small && s->kernel_height > 1 && s->kernel_width > 1));
}

/* The weights are packed in stretches of this many taps, each a whole number of units. */
INLINE size_t stretch_of(const kern_shape *s) {
  return has_whole_unit_rows(s) ? (size_t)s->kernel_width * s->input_channels : depth_of(s);
}
INLINE size_t units_of(const kern_shape *s) {
  return depth_of(s) / stretch_of(s) * divide_up(stretch_of(s), UNIT_TAPS);
}
/* A group is packed as its vectors of bias, the rest of its header, and then for each unit its weights. */
INLINE size_t vector_size(const kern_shape *s) {
  return header_size(s) + round_up(units_of(s) * WEIGHT_BYTES, SIMD_BYTES);
}
__attribute__((unused)) static size_t packed_size(const kern_shape *s) {
  return divide_up(s->output_channels, LANES) * vector_size(s);
}
/* The part of the depth that is stashed. */
typedef struct {
  size_t first, length;
  size_t pitch; /* bytes from one patch to the next */
} depth_part;
