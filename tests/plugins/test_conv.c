/* Dense convolution at the sizes where its loops change, which random cases are too small to reach. */
#include "support/support.h"

#define FOR_EACH_TYPE(type) for (kern_type type = KERN_TYPE_F32; (type) <= KERN_TYPE_U8; (type)++)

static problem layer(kern_type type, size_t height, size_t width, size_t inputs, size_t outputs,
                     uint32_t taps, uint32_t stride) {
  problem p = dense_layer(type, height, inputs, outputs, taps, stride);
  p.width = width;
  if (type == KERN_TYPE_U8) p.layer.weight_zero_point = 151;
  return p;
}

TEST(every_tile_is_right_at_every_edge) {
  static const size_t outputs[] = {1, 8, 17, 40, 64, 68, 81};
  FOR_EACH_TYPE(type)
  for (size_t i = 0; i < COUNT_OF(outputs); i++)
    for (size_t pixels = 1; pixels <= 27; pixels += is_quick_run() ? 26 : 1)
      right_on_every_isa(layer(type, 1, pixels, 8 + pixels % 2, outputs[i], 1, 1));
}

/* Patches then have no room to spare, unless padding cuts their rows. Narrow images always take patches. */
TEST(kernel_rows_that_are_whole_vectors_are_right) {
  FOR_EACH_TYPE(type)
  for (size_t inputs = 2; inputs <= (is_quick_run() ? 8 : 64); inputs *= 2)
    for (uint32_t i = 0; i < 6; i++) {
      problem p = layer(type, 4, i % 3 ? 13 : 4, inputs, 6, i % 2 ? 4 : 2, 1);
      if (i % 3 == 2) p.layer.pad_top = p.layer.pad_left = p.layer.pad_bottom = p.layer.pad_right = 0;
      right_on_every_isa(p);
    }
}

/* A wide image is read in place but for its edges, or stashed in several parts. */
TEST(first_layers_are_right) {
  FOR_EACH_TYPE(type) {
    right_on_every_isa(layer(type, 7, 131, 3, 9, 3, 2));
    problem audio = layer(type, 21, 10, 1, 19, 4, 2);
    audio.layer.kernel_height = 10;
    right_on_every_isa(audio);
    if (is_quick_run()) continue;
    right_on_every_isa(with_residual(layer(type, 60, 200, 3, 24, 5, 2), false));
    right_on_every_isa(layer(type, 3, 5000, 3, 8, 3, 1));
  }
}

TEST(a_depth_too_great_for_the_stack_is_added_in_parts) {
  FOR_EACH_TYPE(type) {
    right_on_every_isa(with_residual(layer(type, 1, 2, 20001, 5, 1, 1), true));
    if (!is_quick_run())
      right_on_every_isa(with_activation(layer(type, 6, 9, 333, 70, 3, 1), KERN_ACTIVATION_PRELU));
  }
}

/* With 128 channels, inputs are read through pointers. The layers have several blocks of pixels, a last group
 * of each width, gaps, and so many weights that their taps are added in parts. */
TEST(many_input_channels_are_right_wherever_they_lie) {
  static const size_t outputs[] = {17, 40, 70, 96};
  FOR_EACH_TYPE(type)
  for (uint32_t i = 0; i < (is_quick_run() ? 1 : 6); i++) {
    problem p = layer(type, i == 2 ? 23 : 3 + i, i == 2 ? 19 : 7 - i % 2, i < 4 ? 128 : 1104,
                      outputs[i % COUNT_OF(outputs)], 3, 1 + i % 2);
    if (type == KERN_TYPE_U8) p.layer.weight_zero_point = 128;
    if (i == 3) p.layer.dilation_width = 2, p.layer.input_pixel_stride = 131;
    right_on_every_isa(i % 2 ? with_residual(p, i == 5) : p);
  }
}

/* The pointers of a whole block just fit the stack at 8x8 taps, and would overflow it at more. */
TEST(large_kernels_on_many_channels_are_right) {
  for (uint32_t taps = 8; taps <= (is_quick_run() ? 9 : 12); taps++)
    right_on_every_isa(layer(KERN_TYPE_F32, 6 + taps % 2, 6 + taps % 2, 32, 17, taps, 1));
  if (!is_quick_run()) right_on_every_isa(layer(KERN_TYPE_F32, 7, 7, 128, 17, 11, 1));
}

/* These go through the stack, a few hundred channels and a few dozen pixels at a time. */
TEST(a_residual_in_the_output_is_right_in_large_layers) {
  FOR_EACH_TYPE(type)
  right_on_every_isa(
      with_activation(with_residual(layer(type, is_quick_run() ? 2 : 9, 31, 4, 300, 1, 1), true),
                      KERN_ACTIVATION_HARD_SWISH));
}

/* An instruction that adds two products in 16 bits would saturate here. */
TEST(sums_of_the_most_extreme_bytes_are_exact) {
  for (unsigned i = 0; i < 16; i++) {
    problem p = layer(i & 1 ? KERN_TYPE_U8 : KERN_TYPE_S8, 1, 3, 64, 17, 1, 1);
    const int32_t least = i & 1 ? 0 : INT8_MIN, most = least + UINT8_MAX;
    p.layer.input_zero_point = i & 2 ? least : most;
    p.layer.weight_zero_point = i & 8 ? least + 128 : i & 4 ? least : most;
    p.requantize.zero_point = least + 128;
    p.requantize.clamp = false;
    p.requantize.scale = 100.0 / (64 * 255 * 255);
    prepare(&p);
    memset(p.input.data, i & 2 ? most : least, p.input.bytes);
    memset(p.weights.data, i & 4 ? most : least, p.weights.bytes);
    compare_every_kernel(&p);
    problem_destroy(&p);
  }
}

/* Segments of eight pixels, two or four to a tile, with the last tile short in every way. */
TEST(few_outputs_are_right_at_every_width) {
  static const size_t outputs[] = {1, 4, 5, 8, 17, 24};
  for (size_t i = 0; i < COUNT_OF(outputs); i++)
    for (size_t width = 1; width <= 35; width += is_quick_run() ? 17 : 1) {
      const problem p = layer(KERN_TYPE_F32, 3, width, 3, outputs[i], 3, 1 + width % 2);
      right_on_every_isa(width % 3 ? p : with_activation(with_residual(p, width % 2), KERN_ACTIVATION_PRELU));
    }
}

/* These are copied to planes, in blocks of which there are several each way. */
TEST(one_to_three_outputs_are_right_across_blocks) {
  static const size_t inputs[] = {8, 4, 33, 7, 64};
  for (size_t i = 0; i < (is_quick_run() ? 2 : 15); i++) {
    const size_t channels = inputs[i % COUNT_OF(inputs)];
    problem p = layer(KERN_TYPE_F32, 9 + i, 90 + 7 * i, channels, 1 + i % 3, channels == 64 ? 1 : 3, 1);
    if (i % 4 == 3) p.layer.input_pixel_stride = channels + 3;
    right_on_every_isa(i % 2 ? with_activation(with_residual(p, i % 4 == 1), KERN_ACTIVATION_PRELU) : p);
  }
}

/* Filters of every stride and phase, whose sums lag each other, and large windows on a few outputs. */
TEST(long_kernels_and_few_channels_are_right_across_blocks) {
  for (uint32_t i = 0; i < (is_quick_run() ? 2 : 12); i++) {
    problem signal = layer(KERN_TYPE_F32, 1, 1500 + 37 * i, 1 + i % 5 / 3, i % 4 == 3 ? 4 : 1, 1, 1 + i % 3);
    signal.layer.kernel_width = 33 + 19 * i;
    signal.layer.pad_left = signal.layer.pad_right = i % 2 * 20;
    right_on_every_isa(signal);
    problem image = layer(KERN_TYPE_F32, 20 + i, 61, 1 + 3 * (i % 4), i % 3 ? 1 + i : 1, 5, 1 + i % 2);
    image.layer.dilation_height = 1 + i / 6;
    right_on_every_isa(image);
  }
}

/* Several groups at a time, and then the rest singly. */
TEST(one_pixel_is_right_with_any_number_of_groups) {
  FOR_EACH_TYPE(type)
  for (size_t outputs = 61; outputs < (is_quick_run() ? 62 : 300); outputs += 19) {
    const problem p = layer(type, 1, 1, outputs % 2 ? 48 : 37, outputs + 80, 1, 1);
    right_on_every_isa(outputs % 3 ? with_activation(with_residual(p, outputs % 2), KERN_ACTIVATION_PRELU)
                                   : p);
  }
}

RUN_TESTS(CASE(long_kernels_and_few_channels_are_right_across_blocks),
          CASE(one_pixel_is_right_with_any_number_of_groups),
          CASE(one_to_three_outputs_are_right_across_blocks), CASE(few_outputs_are_right_at_every_width),
          CASE(every_tile_is_right_at_every_edge), CASE(kernel_rows_that_are_whole_vectors_are_right),
          CASE(first_layers_are_right), CASE(a_depth_too_great_for_the_stack_is_added_in_parts),
          CASE(many_input_channels_are_right_wherever_they_lie),
          CASE(large_kernels_on_many_channels_are_right),
          CASE(a_residual_in_the_output_is_right_in_large_layers),
          CASE(sums_of_the_most_extreme_bytes_are_exact))
