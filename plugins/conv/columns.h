/* Tiles go along rows. So a signal that is stored as one column, under a kernel of one column, is turned into
 * a row. The taps keep their order, and with it their packing. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

INLINE kern_shape turned_shape(const kern_shape *s) {
  kern_shape t = *s;
  t.kernel_height = 1, t.kernel_width = s->kernel_height;
  t.stride_height = 1, t.stride_width = s->stride_height;
  t.dilation_height = 1, t.dilation_width = s->dilation_height;
  t.max_pad_height = 0, t.max_pad_width = s->max_pad_height;
  return t;
}

INLINE bool is_column(const kern_dwconv_args *a) {
  return a->shape->kernel_width == 1 && a->output_width == 1 && a->output_height > 1 && a->input_width > 0 &&
         a->pad_left == 0;
}

/* `shape` is the turned one. */
INLINE kern_conv_args turned_args(const kern_conv_args *args, const kern_shape *shape) {
  const kern_dwconv_args *a = &args->image;
  kern_conv_args t = *args;
  t.image = (kern_dwconv_args){shape,
                               a->constants,
                               a->input,
                               1,
                               a->input_height,
                               a->input_height * a->input_row_stride,
                               a->input_row_stride,
                               0,
                               a->pad_top,
                               a->output,
                               1,
                               a->output_height,
                               a->output_height * a->output_row_stride,
                               a->output_row_stride};
  t.residual_pixel_stride = args->residual_row_stride;
  t.residual_row_stride = a->output_height * args->residual_row_stride;
  return t;
}
