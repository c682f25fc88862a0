#include "scalar/scalar.h"

enum { TILE_PIXELS = 2, TILE_CHANNELS = 4 };

INLINE void tile(const kern_pointwise_args *a, size_t p, size_t pixels, size_t c, size_t channels) {
  const kern_constants *constants = a->constants;
  const size_t depth = a->shape->input_channels;
  const float *input = a->input + p * a->input_pixel_stride,
              *weights = (const float *)constants->weights + c * depth;
  float sums[TILE_PIXELS][TILE_CHANNELS];
  UNROLLED (i, pixels)
    UNROLLED (j, channels) {
      sums[i][j] = ((const float *)constants->bias)[c + j];
      if (a->residual) sums[i][j] += a->residual[(p + i) * a->residual_pixel_stride + c + j];
    }
  for (size_t k = 0; k < depth; k++)
    UNROLLED (i, pixels)
      UNROLLED (j, channels)
        sums[i][j] = multiply_add(sums[i][j], input[i * a->input_pixel_stride + k], weights[j * depth + k]);
  UNROLLED (i, pixels)
    UNROLLED (j, channels)
      a->output[(p + i) * a->output_pixel_stride + c + j] = clamp_f32(sums[i][j], a->shape);
}

INLINE void all_channels(const kern_pointwise_args *a, size_t p, size_t pixels) {
  size_t c = a->channel_begin;
  for (; c + TILE_CHANNELS <= a->channel_end; c += TILE_CHANNELS) tile(a, p, pixels, c, TILE_CHANNELS);
  for (; c < a->channel_end; c++) tile(a, p, pixels, c, 1);
}

static void pointwise(const kern_pointwise_args *args) {
  size_t p = 0;
  for (; p + TILE_PIXELS <= args->pixels; p += TILE_PIXELS) all_channels(args, p, TILE_PIXELS);
  for (; p < args->pixels; p++) all_channels(args, p, 1);
}

const kern_kernel scalar_pointwise = {sizeof(kern_kernel), "pointwise", KERN_OPERATOR_POINTWISE,
                                      .pointwise = pointwise};
