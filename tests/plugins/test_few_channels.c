/* The kernels for few channels, long filters and multipliers, at the sizes where their loops change. */
#include "support/support.h"

#define FOR_BOTH_TYPES(type) for (kern_type type = KERN_TYPE_F32; (type) <= KERN_TYPE_S8; (type)++)

static problem filter(kern_type type, size_t length, size_t channels, uint32_t taps, uint32_t stride) {
  problem p = square_layer(type, 1, channels, 1, 1);
  p.width = length;
  p.layer.kernel_width = taps;
  p.layer.stride_width = stride;
  p.layer.pad_left = taps / 3;
  p.layer.input_zero_point = type == KERN_TYPE_F32 ? 0 : -7;
  p.requantize.scale /= 1 + taps / 32.0;
  return p;
}

/* The same filter down each of `columns`. */
static problem upright(problem p, size_t columns) {
  kern_dwconv_desc *d = &p.layer;
  p.height = p.width, p.width = columns;
  d->kernel_height = d->kernel_width, d->kernel_width = 1;
  d->stride_height = d->stride_width, d->stride_width = 1;
  d->pad_top = d->pad_left, d->pad_left = 0;
  return p;
}

/* Past some length a filter is added in parts, and past some stride it goes to another kernel. */
TEST(long_filters_are_right_at_any_stride) {
  static const uint32_t lengths[] = {257, 129, 600, 1101}, strides[] = {1, 2, 3, 4, 5, 8, 13, 21, 40};
  size_t turn = 0;
  FOR_BOTH_TYPES(type)
  for (size_t i = 0; i < (is_quick_run() ? 1 : COUNT_OF(lengths)); i++)
    for (size_t k = 0; k < (is_quick_run() ? 2 : COUNT_OF(strides)); k++, turn++)
      right_on_every_isa(filter(type, lengths[i] + strides[k] * (is_quick_run() ? 70 : 300),
                                1 + turn % 5 * turn % 16, lengths[i], strides[k]));
}

/* Narrow images and tall kernels are turned. Dense columns then go several to a vector, and the rest one by
 * one. */
TEST(vertical_filters_are_right) {
  static const size_t columns[] = {1, 2, 7, 41};
  size_t turn = 0;
  FOR_BOTH_TYPES(type)
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    for (uint32_t taps = 9; taps <= (is_quick_run() ? 9 : 137); taps += 64)
      for (size_t channels = 1; channels <= 5; channels += 2, turn++) {
        problem p = upright(filter(type, taps + 150, channels, taps, 1 + turn % 3), columns[i]);
        if (turn % 5 == 0) p.layer.input_pixel_stride = channels + 1;
        right_on_every_isa(p);
      }
}

TEST(a_kernel_too_tall_for_the_ring_is_right) {
  FOR_BOTH_TYPES(type) {
    problem p = upright(filter(type, 140, 3, 131, 1), is_quick_run() ? 4 : 50);
    p.layer.kernel_width = 3;
    right_on_every_isa(p);
  }
}

/* A vector holds several pixels, and the row ends anywhere in it. The taller images take two bands. */
TEST(narrow_3x3_is_right_at_every_edge) {
  static const size_t channel_counts[] = {1, 3, 4, 7, 8, 10, 12, 16, 24, 31, 32};
  size_t turn = 0;
  for (size_t i = 0; i < COUNT_OF(channel_counts); i++)
    for (uint32_t stride = 1; stride <= 2; stride++)
      for (size_t width = 3; width <= 140 / channel_counts[i] + 5;
           width += is_quick_run() ? 37 : 1 + 8 / channel_counts[i], turn++) {
        problem p = square_layer(KERN_TYPE_S8, turn % 11 ? 4 : 35, channel_counts[i], 3, stride);
        p.width = width;
        p.layer.pad_left = turn % 3 > 0;
        p.layer.pad_right = turn % 5 > 1;
        p.layer.input_zero_point = -9;
        p.requantize.scheme = turn % 2 ? KERN_REQUANTIZE_FP32 : KERN_REQUANTIZE_TFLITE;
        right_on_every_isa(p);
      }
}

/* One load holds the inputs of a vector of outputs, up to its last byte at stride 4. The tall images take
 * several bands. */
TEST(small_quantized_pixels_are_right_at_every_stride) {
  static const uint32_t shapes[][2] = {{1, 1}, {16, 1}, {3, 1}, {5, 1}, {8, 1}, {1, 8}, {4, 3}, {1, 16}};
  static const uint32_t sides[] = {5, 2, 16, 3, 7};
  size_t turn = 0;
  for (size_t i = 0; i < (is_quick_run() ? 2 : COUNT_OF(shapes)); i++)
    for (uint32_t stride = 1; stride <= 4; stride++, turn++) {
      const uint32_t side = sides[turn % COUNT_OF(sides)];
      problem p = square_layer(KERN_TYPE_S8, side + stride * (turn % 3 ? 2 : 37), shapes[i][0], side, stride);
      p.width = side + turn % 4 + stride * (1 + 35 / (shapes[i][0] * shapes[i][1]));
      p.layer.multiplier = shapes[i][1];
      p.layer.input_zero_point = -9;
      p.requantize.scheme = turn % 2 ? KERN_REQUANTIZE_FP32 : KERN_REQUANTIZE_TFLITE;
      right_on_every_isa(p);
    }
}

/* Windows that lie apart, and single columns, which are turned on narrow images or on all. */
TEST(long_strides_and_columns_are_right_on_many_channels) {
  static const uint32_t sides[] = {3, 8, 5, 2, 7}, channels[] = {20, 64, 97, 150};
  FOR_BOTH_TYPES(type)
  for (uint32_t i = 0; i < (is_quick_run() ? 2 : 20); i++) {
    const uint32_t side = sides[i % COUNT_OF(sides)], count = channels[i % COUNT_OF(channels)];
    right_on_every_isa(square_layer(type, 11 + i % 3, count, side, 3 + i % 3));
    problem column = upright(filter(type, 40 + i, count, side, 1 + i % 3), i % 2 ? 9 : 1);
    column.layer.multiplier = i % 7 ? 1 : 3;
    right_on_every_isa(column);
  }
}

/* With few taps, floats are repeated in registers. The widths give each tile, between padding or not. */
TEST(multipliers_are_right_in_every_tile) {
  static const uint32_t shapes[][2] = {{8, 2}, {9, 2}, {11, 3}, {4, 7}};
  for (size_t width = 1; width <= (is_quick_run() ? 4 : 32); width++) {
    problem p = square_layer(KERN_TYPE_F32, 4, shapes[width % 4][0], 3, 2);
    p.width = is_quick_run() ? 8 * width : width;
    p.layer.multiplier = shapes[width % 4][1];
    p.layer.pad_left = width % 3 + (width < 2);
    right_on_every_isa(p);
  }
}

/* The images take several pieces each way, and the channels several chunks, of which the last overlaps. */
TEST(multipliers_are_right_across_pieces) {
  static const uint32_t shapes[][2] = {{1, 8}, {3, 5}, {8, 2}, {2, 20}, {13, 3}, {45, 4}};
  size_t turn = 0;
  FOR_BOTH_TYPES(type)
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (uint32_t stride = 1; stride <= (is_quick_run() ? 1 : 3); stride++, turn++) {
      problem p = square_layer(type, is_quick_run() ? 5 : 19, shapes[i][0], turn % 4 ? 3 : 5, stride);
      p.width = is_quick_run() ? 21 : 20 + 2000 / (shapes[i][0] * shapes[i][1]);
      p.layer.multiplier = shapes[i][1];
      right_on_every_isa(p);
    }
}

/* SSE2 has no byte shuffle, so it repeats channels many times more slowly than any ISA from AVX2 on. */
static void multiplier_avoids_sse2(kern_context *ctx, void *argument) {
  (void)argument;
  const char *isa = kern_context_isa(ctx);
  if (strncmp(isa, "avx", 3) != 0 || strcmp(isa, "avx") == 0) return;
  for (size_t channels = 1; channels <= 12; channels++) {
    problem p = square_layer(KERN_TYPE_S8, 9, channels, 3, 1);
    p.layer.multiplier = 2;
    prepare(&p);
    instance chosen;
    ASSERT_OK(instance_create(&p, ctx, &chosen));
    assert_string_not_equal(chosen.kernel->plugin, "sse2");
    instance_destroy(&chosen);
    problem_destroy(&p);
  }
}

TEST(a_multiplier_on_few_channels_keeps_a_byte_shuffle) { for_each_isa(multiplier_avoids_sse2, NULL); }

TEST(a_dense_convolution_down_one_column_is_right) {
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_U8; type++)
    for (size_t inputs = 3; inputs <= 4; inputs++)
      for (size_t outputs = 3; outputs <= 33; outputs += 15) {
        problem p = dense_layer(type, 1, inputs, outputs, 1, 1);
        p.width = 75;
        p.layer.kernel_width = 5;
        p.layer.pad_left = 3;
        right_on_every_isa(with_residual(upright(p, 1), outputs == 3));
      }
}

RUN_TESTS(CASE(long_filters_are_right_at_any_stride), CASE(vertical_filters_are_right),
          CASE(a_kernel_too_tall_for_the_ring_is_right), CASE(narrow_3x3_is_right_at_every_edge),
          CASE(small_quantized_pixels_are_right_at_every_stride),
          CASE(long_strides_and_columns_are_right_on_many_channels),
          CASE(a_multiplier_on_few_channels_keeps_a_byte_shuffle), CASE(multipliers_are_right_across_pieces),
          CASE(multipliers_are_right_in_every_tile), CASE(a_dense_convolution_down_one_column_is_right))
