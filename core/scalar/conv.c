#include "scalar/scalar.h"

static void finish_f32(const kern_conv_args *args, size_t y, size_t x, size_t c, float sum) {
  const kern_dwconv_args *a = &args->image;
  if (args->residual)
    sum += c < args->residual_channels
               ? args->residual[y * args->residual_row_stride + x * args->residual_pixel_stride + c]
               : 0;
  ((float *)a->output)[y * a->output_row_stride + x * a->output_pixel_stride + c] =
      activated(sum, args->activation, args->slopes, c, a->shape);
}

static void output_f32(const kern_conv_args *args, size_t y, size_t x, size_t c) {
  const kern_dwconv_args *a = &args->image;
  const kern_shape *shape = a->shape;
  const kern_constants *constants = a->constants;
  const size_t depth = shape->input_channels;
  const float *weights =
      (const float *)constants->weights + c * shape->kernel_height * shape->kernel_width * depth;
  float sum = ((const float *)constants->bias)[c];
  for (size_t ky = 0, offset = 0; ky < shape->kernel_height; ky++)
    for (size_t kx = 0; kx < shape->kernel_width; kx++, weights += depth) {
      const bool inside = locate(a, y, x, ky, kx, &offset);
      for (size_t k = 0; k < depth; k++)
        sum = multiply_add(sum, inside ? ((const float *)a->input)[offset + k] : 0, weights[k]);
    }
  finish_f32(args, y, x, c, sum);
}

static uint32_t sum_q8(const kern_dwconv_args *a, size_t y, size_t x, size_t c, int32_t zero_point) {
  const kern_shape *shape = a->shape;
  const kern_constants *constants = a->constants;
  const size_t depth = shape->input_channels;
  size_t weight = c * shape->kernel_height * shape->kernel_width * depth, offset = 0;
  uint32_t sum = 0;
  for (size_t ky = 0; ky < shape->kernel_height; ky++)
    for (size_t kx = 0; kx < shape->kernel_width; kx++, weight += depth) {
      if (!locate(a, y, x, ky, kx, &offset)) continue;
      for (size_t k = 0; k < depth; k++)
        sum += (uint32_t)((byte_at(a->input, offset + k, shape->type) - zero_point) *
                          (byte_at(constants->weights, weight + k, shape->type) - shape->weight_zero_point));
    }
  return sum;
}

static void output_q8(const kern_conv_args *args, size_t y, size_t x, size_t c) {
  const kern_dwconv_args *a = &args->image;
  const kern_constants *constants = a->constants;
  const uint32_t sum =
      ((const uint32_t *)constants->bias)[c] + sum_q8(a, y, x, c, a->shape->input_zero_point);
  ((uint8_t *)a->output)[y * a->output_row_stride + x * a->output_pixel_stride + c] =
      requantize_one((int32_t)sum, &constants->scales[c], a->shape);
}

static void conv(const kern_conv_args *args) {
  for (size_t y = 0; y < args->image.output_height; y++)
    for (size_t x = 0; x < args->image.output_width; x++)
      for (size_t c = args->channel_begin; c < args->channel_end; c++)
        (args->image.shape->type == KERN_TYPE_F32 ? output_f32 : output_q8)(args, y, x, c);
}

const kern_kernel scalar_conv = {sizeof(kern_kernel), "conv", KERN_OPERATOR_CONV, F32_TYPE | Q8_TYPES,
                                 .conv = conv};

static void dynamic_conv(const kern_call *call) {
  const kern_dynamic_conv_args *dynamic = (const kern_dynamic_conv_args *)call;
  const kern_conv_args *args = dynamic->conv;
  const kern_constants *constants = args->image.constants;
  for (size_t y = 0; y < args->image.output_height; y++)
    for (size_t x = 0; x < args->image.output_width; x++)
      for (size_t c = args->channel_begin; c < args->channel_end; c++) {
        const kern_row_scale row = dynamic->scales[x * dynamic->scale_step];
        const float sum = (float)(int32_t)sum_q8(&args->image, y, x, c, row.zero_point),
                    scale = row.scale * constants->scales[c].scale;
        finish_f32(args, y, x, c, multiply_add(((const float *)constants->bias)[c], sum, scale));
      }
}

const kern_kernel scalar_dynamic_conv = {sizeof(kern_kernel), "dynamic_conv", KERN_OPERATOR_DYNAMIC_CONV,
                                         KERN_TYPE_BIT(KERN_TYPE_S8), .run = dynamic_conv};
