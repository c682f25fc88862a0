#include "scalar/scalar.h"

enum { MAX_LANES = 4 };

/* These compute `lanes` channels of one pixel, from channel `c`. */
INLINE void pixel_f32(const kern_dwconv_args *a, size_t y, size_t x, size_t c, size_t lanes, bool is_3x3) {
  const kern_shape *shape = a->shape;
  const kern_constants *constants = a->constants;
  const float *input = a->input, *weights = constants->weights;
  float sums[MAX_LANES];
  size_t source[MAX_LANES], offset = 0, at = c;
  UNROLLED (i, lanes) {
    sums[i] = ((const float *)constants->bias)[c + i];
    source[i] = is_3x3 ? c + i : (uint32_t)(c + i) / shape->multiplier;
  }
  for (size_t ky = 0; ky < (is_3x3 ? 3 : shape->kernel_height); ky++)
    for (size_t kx = 0; kx < (is_3x3 ? 3 : shape->kernel_width); kx++, at += shape->output_channels) {
      const bool inside = locate(a, y, x, ky, kx, &offset);
      UNROLLED (i, lanes)
        sums[i] = multiply_add(sums[i], inside ? input[offset + source[i]] : 0, weights[at + i]);
    }
  float *output = (float *)a->output + y * a->output_row_stride + x * a->output_pixel_stride + c;
  UNROLLED (i, lanes) output[i] = clamp_f32(sums[i], shape);
}

INLINE void pixel_q8(const kern_dwconv_args *a, size_t y, size_t x, size_t c, size_t lanes) {
  const kern_shape *shape = a->shape;
  const kern_constants *constants = a->constants;
  const uint8_t *input = a->input, *weights = constants->weights;
  /* Flipping the top bit of a signed byte adds 128, which the zero points absorb. */
  const int32_t flip = shape->type == KERN_TYPE_S8 ? 128 : 0;
  const int32_t input_zero = shape->input_zero_point + flip, weight_zero = shape->weight_zero_point + flip;
  uint32_t sums[MAX_LANES];
  size_t source[MAX_LANES], offset = 0, at = c;
  UNROLLED (i, lanes) {
    sums[i] = ((const uint32_t *)constants->bias)[c + i];
    source[i] = (uint32_t)(c + i) / shape->multiplier;
  }
  for (size_t ky = 0; ky < shape->kernel_height; ky++)
    for (size_t kx = 0; kx < shape->kernel_width; kx++, at += shape->output_channels) {
      if (!locate(a, y, x, ky, kx, &offset)) continue;
      UNROLLED (i, lanes)
        sums[i] += (uint32_t)(((input[offset + source[i]] ^ flip) - input_zero) *
                              ((weights[at + i] ^ flip) - weight_zero));
    }
  uint8_t *output = (uint8_t *)a->output + y * a->output_row_stride + x * a->output_pixel_stride + c;
  UNROLLED (i, lanes) output[i] = requantize_one((int32_t)sums[i], &constants->scales[c + i], shape);
}

INLINE void convolve(const kern_dwconv_args *a, size_t lanes, bool quantized, bool is_3x3) {
  const size_t channels = a->shape->output_channels;
  for (size_t y = 0; y < a->output_height; y++)
    for (size_t x = 0; x < a->output_width; x++) {
      size_t c = 0;
      for (; c + lanes <= channels; c += lanes)
        quantized ? pixel_q8(a, y, x, c, lanes) : pixel_f32(a, y, x, c, lanes, is_3x3);
      for (; c < channels; c++) quantized ? pixel_q8(a, y, x, c, 1) : pixel_f32(a, y, x, c, 1, is_3x3);
    }
}

static void any_f32(const kern_dwconv_args *args) { convolve(args, MAX_LANES, false, false); }
static void f32_3x3_c2(const kern_dwconv_args *args) { convolve(args, 2, false, true); }
static void f32_3x3_c4(const kern_dwconv_args *args) { convolve(args, 4, false, true); }
static void any_q8(const kern_dwconv_args *args) { convolve(args, MAX_LANES, true, false); }

static bool accepts_3x3(const kern_shape *shape) {
  return shape->kernel_height == 3 && shape->kernel_width == 3 && shape->multiplier == 1;
}

#define DWCONV(name) sizeof(kern_kernel), name, KERN_OPERATOR_DWCONV

const kern_kernel scalar_dwconv_f32 = {DWCONV("dwconv_f32"), F32_TYPE, .dwconv = any_f32};
const kern_kernel scalar_dwconv_f32_3x3_c2 = {DWCONV("dwconv_f32_3x3_c2"), F32_TYPE, .priority = 1,
                                              .accepts = accepts_3x3, .dwconv = f32_3x3_c2};
const kern_kernel scalar_dwconv_f32_3x3_c4 = {DWCONV("dwconv_f32_3x3_c4"), F32_TYPE, .priority = 2,
                                              .accepts = accepts_3x3, .dwconv = f32_3x3_c4};
const kern_kernel scalar_dwconv_q8 = {DWCONV("dwconv_q8"), Q8_TYPES, .dwconv = any_q8};
