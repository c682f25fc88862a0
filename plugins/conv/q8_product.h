/* PRODUCT from bytes to bytes, on the loops and the packing of a quantized convolution. */
#pragma once

#include "conv/strategy.h"

static bool gives_bytes(const kern_shape *s) { return kern_extended(s)->output_type == s->type; }

static void run_product(const kern_call *call) {
  const kern_product_args *a = (const kern_product_args *)call;
  const kern_dwconv_args row = {&call->shape->base,
                                call->constants,
                                a->input,
                                .input_height = 1,
                                .input_width = a->rows,
                                .input_row_stride = a->rows * a->input_stride,
                                .input_pixel_stride = a->input_stride,
                                .output = a->output,
                                .output_height = 1,
                                .output_width = a->rows,
                                .output_row_stride = a->rows * a->output_stride,
                                .output_pixel_stride = a->output_stride};
  const kern_conv_args args = {sizeof args, row, a->column_begin, .channel_end = a->column_end};
  convolve(&args, best_strategy(&args, this_machine()), (call_extras){0});
}

#define Q8_PRODUCT_KERNEL(name, rank, declines_shape)                                                        \
  const kern_kernel name = {                                                                                 \
      KERNEL(#name, PRODUCT, rank), .types = Q_TYPES, .accepts = gives_bytes, .declines = (declines_shape),  \
      .packed_size = packed_size,   .pack = pack,     .run = run_product}
