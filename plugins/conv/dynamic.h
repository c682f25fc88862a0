/* DYNAMIC_CONV, on the loops and the packing of a quantized convolution. q8.h finishes its outputs. */
#pragma once

#include "conv/strategy.h"

/* The padding is stashed as the zero point, so that all of a sum's taps have it taken off alike. */
static inline void run_dynamic(const kern_call *call) {
  const kern_dynamic_conv_args *dynamic = (const kern_dynamic_conv_args *)call;
  kern_conv_args args = *dynamic->conv;
  kern_shape shape = *args.image.shape;
  shape.input_zero_point = dynamic->scales->zero_point;
  args.image.shape = &shape;
  convolve_in_best_way(&args, (call_extras){.scales = dynamic->scales, .scale_step = dynamic->scale_step});
}

#define DYNAMIC_KERNEL(name, rank, accepts_shape)                                                            \
  const kern_kernel name = {KERNEL(#name, DYNAMIC_CONV, rank),                                               \
                            .types = KERN_TYPE_BIT(KERN_TYPE_S8),                                            \
                            .flags = UNFUSED_ARITHMETIC,                                                     \
                            .accepts = (accepts_shape),                                                      \
                            .packed_size = packed_size,                                                      \
                            .pack = pack,                                                                    \
                            .run = run_dynamic}
