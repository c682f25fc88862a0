/* Depthwise convolution at the sizes and values where its loops change, which random cases seldom reach. */
#include "support/support.h"

static void extreme_products(kern_context *ctx, void *argument) {
  (void)argument;
  for (uint32_t taps = 3; taps <= 5; taps += 2)
    for (int input = INT8_MIN; input <= INT8_MAX; input += UINT8_MAX) {
      problem p = square_layer(KERN_TYPE_S8, 5, 64, taps, 1);
      p.layer.input_zero_point = ~input; /* the other extreme */
      p.requantize = (kern_requantize_desc){.type = KERN_TYPE_S8, .scale = 1};
      prepare(&p);
      memset(p.input.data, input, p.input.bytes);
      memset(p.weights.data, INT8_MIN, p.weights.bytes);
      for (size_t c = 0; c < 64; c++)
        ((int32_t *)p.bias.data)[c] = (int32_t)c + (input - ~input) * 128 * (int32_t)(taps * taps);
      assert_right(&p, ctx);
      const int8_t *centre = (const int8_t *)p.output.data + (size_t)12 * 64;
      for (size_t c = 0; c < 64; c++) assert_int_equal(centre[c], c);
      problem_destroy(&p);
    }
}

TEST(weights_of_minus_128_give_the_exact_sum) { for_each_isa(extreme_products, NULL); }

/* AVX2 keeps 3x3 sums in the upper 24 bits where the bias allows. The extreme inputs take them to that edge,
 * and the scales leave them unsaturated there. */
TEST(sums_either_side_of_24_bits_are_exact) {
  const int32_t edge = (1 << 23) - 9 * 255 * 255, biases[] = {edge - 1, edge + 1, 1 << 23, 1 << 26};
  for (size_t i = 0; i < 16 * COUNT_OF(biases); i++) {
    const kern_type type = i & 1 ? KERN_TYPE_U8 : KERN_TYPE_S8;
    const int32_t least = type == KERN_TYPE_U8 ? 0 : INT8_MIN, bias = biases[i / 16];
    problem p = square_layer(type, 5, 32, 3, i & 2 ? 2 : 1);
    p.layer.input_zero_point = least;
    p.layer.weight_zero_point = i & 4 ? least : least + UINT8_MAX;
    p.requantize.scheme = i & 8 ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32;
    p.requantize.scale = 100.0 / bias;
    prepare(&p);
    memset(p.input.data, least + UINT8_MAX, p.input.bytes);
    memset(p.weights.data, i & 4 ? least + UINT8_MAX : least, p.weights.bytes);
    for (size_t c = 0; c < 32; c++) ((int32_t *)p.bias.data)[c] = i & 4 ? bias : -bias;
    compare_every_kernel(&p);
    problem_destroy(&p);
  }
}

/* The channels choose the tile, and the width chooses its edges. */
TEST(every_f32_tile_is_right_at_every_edge) {
  static const size_t channel_counts[] = {3, 7, 24, 40, 141, 512};
  for (size_t i = 0; i < COUNT_OF(channel_counts); i++)
    for (uint32_t stride = 1; stride <= 2; stride++)
      for (size_t width = 1; width <= (size_t)9 * stride; width += is_quick_run() ? 7 : 1) {
        problem p = square_layer(KERN_TYPE_F32, (size_t)3 * stride - width % 2, channel_counts[i], 3, stride);
        p.width = width + width / 9 * 6;
        p.layer.pad_left = width < 3 || width % 3;
        p.layer.output_pixel_stride = channel_counts[i] + width % 2;
        right_on_every_isa(p);
      }
}

/* With both tensors at the start of a page and pixels half a page apart, AVX-512 delays its stores. The
 * taller images take two bands. */
TEST(tensors_that_are_aligned_alike_are_right) {
  static const size_t channel_counts[] = {16, 40, 48};
  for (size_t width = 1; width <= 9; width += is_quick_run() ? 8 : 1) {
    problem p = square_layer(KERN_TYPE_F32, width % 3 ? 5 : 23, channel_counts[width / 2 % 3], 3, 1);
    p.width = width;
    p.layer.pad_top = width % 2;
    p.layer.pad_bottom = width % 5 > 1;
    p.layer.input_pixel_stride = p.layer.output_pixel_stride = 512;
    assert_true(problem_allocate(&p, PLACE_AFTER_GUARD));
    problem_fill(&p, &(rng){width});
    compare_every_kernel(&p);
    problem_destroy(&p);
  }
}

/* Pixels 4 KiB apart get strips at any width. The channels end in each way, and some take two groups of
 * blocks. */
TEST(every_f32_strip_is_right_at_every_edge) {
  static const size_t channel_counts[] = {32, 35, 45, 136, 264};
  size_t turn = 0;
  for (uint32_t stride = 1; stride <= 2; stride++)
    for (size_t outputs = 1; outputs <= 8; outputs += is_quick_run() ? 7 : 1)
      for (uint32_t sides = 0; sides < 4; sides++, turn++) {
        const size_t channels = channel_counts[turn % COUNT_OF(channel_counts)];
        problem p = square_layer(KERN_TYPE_F32, 9 + turn % 2, channels, 3, stride);
        p.layer.pad_left = sides & 1;
        p.layer.pad_right = sides / 2;
        p.layer.pad_top = turn % 3 > 0;
        p.layer.pad_bottom = turn % 7 > 1;
        p.width = (outputs + outputs / 8 * 12 - 1) * stride + 3 - p.layer.pad_left - p.layer.pad_right;
        p.layer.input_pixel_stride = 1024;
        p.layer.output_pixel_stride = channels + turn % 3;
        right_on_every_isa(p);
      }
}

/* VNNI takes 64 channels at a time and a last few under a mask, in half vectors if they fit. Each turn has
 * another of its three ways of clamping, and the rows and columns end on and off a step. */
TEST(every_vnni_block_is_right_at_every_edge) {
  static const size_t channel_counts[] = {9, 32, 33, 64, 65, 96, 97, 130, 191};
  static const int32_t zero_points[] = {0, INT8_MIN, 5};
  static const kern_requantize_scheme schemes[] = {KERN_REQUANTIZE_FP32, KERN_REQUANTIZE_TFLITE,
                                                   KERN_REQUANTIZE_PRECISE};
  size_t turn = 0;
  for (uint32_t taps = 3; taps <= 7; taps++)
    for (uint32_t stride = 1; stride <= 2; stride++)
      for (size_t width = 1; width <= 31; width += is_quick_run() ? 30 : width < 9 ? 1 : 11, turn++) {
        problem p = square_layer(KERN_TYPE_S8, 2 + turn % 5, channel_counts[turn % COUNT_OF(channel_counts)],
                                 taps, stride);
        p.width = width;
        if (width > taps) p.layer.pad_left = (uint32_t)(turn % (taps / 2 + 1));
        p.layer.input_zero_point = turn % 7 ? -3 : INT8_MIN;
        p.requantize.zero_point = zero_points[turn / 2 % 3];
        p.requantize.scheme = schemes[turn / 6 % 3];
        right_on_every_isa(p);
      }
}

/* At these sizes the buffers for few channels are full, and a row takes several strips. */
TEST(large_images_of_few_channels_are_right) {
  for (size_t channels = 1; channels <= 8; channels += is_quick_run() ? 4 : 1)
    for (uint32_t stride = 1; stride <= 4; stride++)
      for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
        problem p = square_layer(type, is_quick_run() ? 3 : 20, channels, channels % 3 ? 4 : 7, stride);
        p.width = 2100 / channels;
        right_on_every_isa(p);
      }
}

TEST(rows_that_are_cut_into_strips_are_right) {
  for (uint32_t stride = 1; stride <= 2; stride++)
    for (size_t width = 113; width <= (is_quick_run() ? 116 : 120); width++) {
      problem p = square_layer(KERN_TYPE_S8, 3, width % 2 ? 128 : 144, width > 116 ? 5 : 3, stride);
      p.width = width;
      p.layer.pad_left = width / 2 % 2;
      right_on_every_isa(p);
    }
}

TEST(shapes_that_outgrow_tiles_and_buffers_are_right) {
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
    problem tall = square_layer(type, 3, 33, 3, 1), wide = tall, sparse = tall, column = tall;
    tall.layer.kernel_height = 70; /* more rows than the ring */
    tall.layer.pad_top = 68;
    wide.layer.kernel_width = 1400; /* a row longer than the ring */
    wide.layer.kernel_height = 1;
    wide.layer.pad_top = wide.layer.pad_bottom = 0;
    wide.height = 1;
    wide.width = 1404;
    sparse.layer.stride_width = 901;
    sparse.layer.dilation_height = 50;
    sparse.layer.pad_top = sparse.layer.pad_bottom = 50;
    sparse.width = 2000;
    column.layer.kernel_width = 1;
    column.layer.kernel_height = 9;
    column.height = 70;
    right_on_every_isa(tall);
    right_on_every_isa(wide);
    right_on_every_isa(sparse);
    right_on_every_isa(column);
    right_on_every_isa(square_layer(type, 5, 512, 3, 2)); /* crowds L1 */
    if (is_quick_run()) continue;
    right_on_every_isa(square_layer(type, 70, 40, 9, 2));
    right_on_every_isa(square_layer(type, 44, 256, 5, 1)); /* several bands */
    right_on_every_isa(square_layer(type, 12, 32, 41, 1));
    problem padded = square_layer(type, 9, 32, 45, 2); /* whole strips and rows of it meet only padding */
    padded.layer.pad_left = padded.layer.pad_bottom = 70;
    right_on_every_isa(padded);
  }
  right_on_every_isa((problem){.op = KERN_OPERATOR_POINTWISE,
                               .n = is_quick_run() ? 7 : 231,
                               .has_residual = true,
                               .pointwise = {.input_channels = 515, .output_channels = 141}});
  right_on_every_isa((problem){
      .op = KERN_OPERATOR_POINTWISE, .n = 701, .pointwise = {.input_channels = 5, .output_channels = 27}});
}

TEST(every_f32_shape_gets_vector_code_of_one_arithmetic) {
  rng r = {5};
  for (size_t i = 0; i < test_cases() / 4; i++) {
    problem p;
    problem_draw(&p, KERN_OPERATOR_DWCONV, KERN_TYPE_BIT(KERN_TYPE_F32), i, &r);
    if (!problem_allocate(&p, PLACE_LIKE_MALLOC)) continue;
    instance chosen;
    ASSERT_OK(instance_create(&p, NULL, &chosen));
    /* One machine rounds every shape the same way, whichever kernel its rules choose. */
    problem plain = square_layer(KERN_TYPE_F32, 4, 64, 9, 1);
    assert_true(problem_allocate(&plain, PLACE_ALIGNED));
    instance general;
    ASSERT_OK(instance_create(&plain, NULL, &general));
    assert_int_equal(chosen.kernel->flags & KERN_KERNEL_ARITHMETIC,
                     general.kernel->flags & KERN_KERNEL_ARITHMETIC);
    /* And no shape falls back to scalar code while a plugin is loaded. */
    if (strcmp(kern_context_isa(NULL), "scalar") != 0)
      assert_string_not_equal(chosen.kernel->plugin, "scalar");
    instance_destroy(&general);
    instance_destroy(&chosen);
    problem_destroy(&plain);
    problem_destroy(&p);
  }
}

RUN_TESTS(CASE(weights_of_minus_128_give_the_exact_sum), CASE(sums_either_side_of_24_bits_are_exact),
          CASE(every_f32_tile_is_right_at_every_edge), CASE(tensors_that_are_aligned_alike_are_right),
          CASE(every_f32_strip_is_right_at_every_edge), CASE(every_vnni_block_is_right_at_every_edge),
          CASE(large_images_of_few_channels_are_right), CASE(rows_that_are_cut_into_strips_are_right),
          CASE(shapes_that_outgrow_tiles_and_buffers_are_right),
          CASE(every_f32_shape_gets_vector_code_of_one_arithmetic))
