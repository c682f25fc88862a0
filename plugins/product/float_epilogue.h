/* What follows a float convolution's sums, for kernels that finish a few pixels of one vector at a time: the
 * residual, then the activation or the clamp, then the stores. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

enum { MOST_EPILOGUE_PIXELS = 4 };

/* For one vector of channels, of which `bytes` exist. Steps are in floats. */
typedef struct {
  vf32 min, max, slopes;
  size_t bytes, residual_bytes, output_step, residual_step;
  kern_activation activation;
} float_epilogue;

INLINE float_epilogue float_epilogue_of(const kern_conv_args *args, size_t channel, size_t bytes) {
  const size_t residual_channels = args->residual_channels - min_size(args->residual_channels, channel);
  return (float_epilogue){
      f_splat(args->image.shape->min),
      f_splat(args->image.shape->max),
      args->activation == KERN_ACTIVATION_PRELU ? load_first(args->slopes + channel, bytes) : f_splat(0),
      bytes,
      args->residual ? min_size(residual_channels * sizeof(float), bytes) : 0,
      args->image.output_pixel_stride,
      args->residual_pixel_stride,
      args->activation};
}

/* The first `count` of `most` pixels. `residual` is read only if the epilogue has one. */
INLINE void apply_epilogue(const float_epilogue *e, vf32 y[MOST_EPILOGUE_PIXELS], size_t count, size_t most,
                           const float *residual, float *output) {
  if (e->residual_bytes == SIMD_BYTES) {
    UNROLLED_UP_TO (p, count, most) y[p] = f_add(y[p], f_load(residual + p * e->residual_step));
  } else if (__builtin_expect(e->residual_bytes != 0, 0)) {
    UNROLLED_UP_TO (p, count, most)
      y[p] = f_add(y[p], load_first(residual + p * e->residual_step, e->residual_bytes));
  }
  if (e->activation == KERN_ACTIVATION_PRELU)
    UNROLLED (p, most) y[p] = f_prelu(y[p], e->slopes);
  else if (e->activation == KERN_ACTIVATION_HARD_SWISH)
    UNROLLED (p, most) y[p] = f_hard_swish(y[p]);
  else
    UNROLLED (p, most) y[p] = f_clamp(y[p], e->min, e->max);
  UNROLLED_UP_TO (p, count, most) store_first(output + p * e->output_step, e->bytes, y[p]);
}
