/* Dense convolution and the activations refuse bad input by name, and leave the output untouched. */
#include "support/support.h"

#include <math.h>

/* Applies `change` to a good descriptor, `d`, or to the problem `p` that it points into. */
#define REFUSES(type, words, change)                                                                         \
  do {                                                                                                       \
    problem p =                                                                                              \
        with_activation(with_residual(dense_layer(type, 4, 3, 5, 3, 1), false), KERN_ACTIVATION_PRELU);      \
    prepare(&p);                                                                                             \
    kern_conv_desc d = conv_desc_of(&p);                                                                     \
    kern_conv *op = NULL;                                                                                    \
    change;                                                                                                  \
    ASSERT_REFUSED(kern_conv_create(NULL, &d, &op), words);                                                  \
    assert_null(op);                                                                                         \
    problem_destroy(&p);                                                                                     \
  } while (0)

TEST(shapes_are_checked) {
  REFUSES(KERN_TYPE_F32, "struct_size", d.struct_size = 0);
  REFUSES(KERN_TYPE_F32, "type", d.type = (kern_type)3);
  REFUSES(KERN_TYPE_F32, "input_channels", d.input_channels = 0);
  REFUSES(KERN_TYPE_F32, "output_channels", d.output_channels = KERN_MAX_CHANNELS + 1);
  REFUSES(KERN_TYPE_F32, "kernel_height", d.kernel_height = 0);
  REFUSES(KERN_TYPE_F32, "stride_width", d.stride_width = KERN_MAX_STEP + 1);
  REFUSES(KERN_TYPE_F32, "dilation_height", d.dilation_height = UINT32_MAX);
  REFUSES(KERN_TYPE_F32, "pad_top", d.padding = KERN_PADDING_SAME);
  REFUSES(KERN_TYPE_F32, "weight_layout", d.weight_layout = (kern_weight_layout)2);
  REFUSES(KERN_TYPE_F32, "weights", d.weights = NULL);
  REFUSES(KERN_TYPE_F32, "weights", d.input_channels = d.output_channels = KERN_MAX_CHANNELS);
  REFUSES(KERN_TYPE_F32, "input_pixel_stride", d.input_pixel_stride = 2);
  REFUSES(KERN_TYPE_F32, "output_pixel_stride", d.output_pixel_stride = 4);
  REFUSES(KERN_TYPE_F32, "residual_pixel_stride", d.residual_pixel_stride = 4);
}

TEST(arithmetic_is_checked) {
  REFUSES(KERN_TYPE_F32, "residual is set", d.residual = &p.sum);
  REFUSES(KERN_TYPE_F32, "clamp is set, and so is activation", (d.clamp = true, d.max = 6));
  REFUSES(KERN_TYPE_F32, "activation.kind", p.activation.kind = (kern_activation)3);
  REFUSES(KERN_TYPE_F32, "activation.slopes", p.activation.slopes = NULL);
  REFUSES(KERN_TYPE_S8, "requantize", d.requantize = NULL);
  REFUSES(KERN_TYPE_S8, "input_zero_point", d.input_zero_point = 128);
  REFUSES(KERN_TYPE_U8, "weight_zero_point", d.weight_zero_point = -1);
  REFUSES(KERN_TYPE_S8, "residual.residual_scale", p.sum.residual_scale = NAN);
  REFUSES(KERN_TYPE_S8, "residual.sum_scale", p.sum.sum_scale = 1e-50);
  REFUSES(KERN_TYPE_U8, "residual.sum_zero_point", p.sum.sum_zero_point = 256);
  REFUSES(KERN_TYPE_S8, "residual.min", (p.sum.clamp = 1, p.sum.min = 1));
  REFUSES(KERN_TYPE_S8, "residual.min and residual.max are both 0", p.sum.clamp = true);
  REFUSES(KERN_TYPE_U8, "requantize.min and requantize.max are both 0",
          (p.requantize.clamp = true, p.requantize.min = p.requantize.max = 0));
  REFUSES(KERN_TYPE_F32, "min and max are both 0", (d.activation = NULL, d.clamp = true, d.min = d.max = 0));
  REFUSES(KERN_TYPE_S8, "activation.slope_scale", p.activation.slope_scale = 0);
  REFUSES(KERN_TYPE_S8, "activation.output_zero_point", p.activation.output_zero_point = 200);
}

TEST(calls_are_checked) {
  problem p = with_residual(dense_layer(KERN_TYPE_S8, 4, 8, 8, 3, 1), false);
  prepare(&p);
  problem_reset_output(&p);
  instance i;
  ASSERT_OK(instance_create(&p, NULL, &i));
  const void *input = p.input.data, *residual = p.residual.data;
  uint8_t *output = p.output.data;
  ASSERT_REFUSED(kern_conv_run(NULL, 1, 4, 4, input, residual, output), "op is NULL");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, 4, 4, NULL, residual, output), "input is NULL");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, 4, 4, input, NULL, output), "residual is NULL");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, 4, 4, input, residual, NULL), "output is NULL");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, 4, 4, output, residual, output), "output overlaps input");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, 4, 4, input, output + 8, output), "output overlaps residual");
  ASSERT_REFUSED(kern_conv_run(i.op, 1, SIZE_MAX, 4, input, residual, output), "height");
  ASSERT_REFUSED(kern_conv_run(i.op, SIZE_MAX, 4, 4, input, residual, output), "overflows");
  ASSERT_OK(kern_conv_run(i.op, 0, 4, 4, NULL, NULL, NULL));
  ASSERT_OK(kern_conv_run(i.op, 1, 0, 4, NULL, NULL, NULL));
  for (size_t k = 0; k < p.output.bytes; k++) assert_int_equal(output[k], UNTOUCHED_BYTE);
  instance_destroy(&i);
  problem_destroy(&p);
}

RUN_TESTS(CASE(shapes_are_checked), CASE(arithmetic_is_checked), CASE(calls_are_checked))
