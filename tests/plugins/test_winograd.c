/* Winograd's method: when it is used, across blocks and threads, and at the limits of its integers. */
#include "support/support.h"

#include <math.h>
#include <pthread.h>

static problem layer(kern_type type, size_t height, size_t width, size_t inputs, size_t outputs) {
  problem p = dense_layer(type, height, inputs, outputs, 3, 1);
  p.width = width;
  p.allows_winograd = true;
  return p;
}

static kern_operator operator_for(const problem *p, kern_context *ctx) {
  instance made;
  ASSERT_OK(instance_create(p, ctx, &made));
  const kern_operator op = made.kernel->op;
  instance_destroy(&made);
  return op;
}

/* Forces each kernel that takes the problem. */
static size_t for_each_kernel(const problem *given, void (*visit)(const problem *p)) {
  const kern_kernel_info *kernel = NULL;
  size_t count = 0;
  for (size_t k = 0; (kernel = kern_any_kernel_at(NULL, k)) != NULL; k++) {
    problem p = *given;
    p.layer.kernel = kernel->name;
    instance made;
    if (kernel->op != KERN_OPERATOR_WINOGRAD || !is_under_test(kernel->plugin) ||
        instance_create(&p, NULL, &made) != KERN_OK)
      continue;
    instance_destroy(&made);
    visit(&p);
    count++;
  }
  return count;
}

TEST(it_is_used_only_where_it_is_allowed_safe_and_faster) {
  problem p = layer(KERN_TYPE_F32, 28, 28, 64, 64);
  prepare(&p);
  assert_int_equal(operator_for(&p, NULL), KERN_OPERATOR_WINOGRAD);
  problem changed = p;
  changed.height = changed.width = 1;
  assert_int_equal(operator_for(&changed, NULL), KERN_OPERATOR_CONV);
  changed = p;
  changed.allows_winograd = false;
  assert_int_equal(operator_for(&changed, NULL), KERN_OPERATOR_CONV);
  changed.layer.kernel = "vector.winograd_f32_4x4";
  ASSERT_FAILS(instance_create(&changed, NULL, &(instance){0}), KERN_ERROR_UNSUPPORTED, "does not take");

  kern_context *ctx = make_context(OPTIONS(.preferred_kernel = "vector.conv_f32"));
  assert_int_equal(operator_for(&p, ctx), KERN_OPERATOR_CONV);
  kern_context_destroy(ctx);

  static const float unsafe[] = {NAN, -INFINITY, 3e38f};
  for (size_t i = 0; i < COUNT_OF(unsafe); i++) {
    ((float *)p.weights.data)[p.weights.bytes / sizeof(float) - 1] = unsafe[i];
    assert_int_equal(operator_for(&p, NULL), KERN_OPERATOR_CONV);
  }
  problem_destroy(&p);
}

TEST(weights_of_one_sign_and_sparse_ones_get_direct_sums) {
  enum { DEPTH = 9 * 64 };
  problem p = layer(KERN_TYPE_F32, 28, 28, 64, 64);
  prepare(&p);
  float *filter = (float *)p.weights.data + (size_t)5 * DEPTH;
  for (size_t i = 0; i < DEPTH; i++) filter[i] = fabsf(filter[i]);
  assert_int_equal(operator_for(&p, NULL), KERN_OPERATOR_CONV);
  memset(filter, 0, DEPTH * sizeof *filter);
  assert_int_equal(operator_for(&p, NULL), KERN_OPERATOR_WINOGRAD);
  filter[3] = 1, filter[70] = -1;
  assert_int_equal(operator_for(&p, NULL), KERN_OPERATOR_CONV);
  problem_destroy(&p);
}

static void *run_in_thread(void *run) { return instance_run(run) == KERN_OK ? run : NULL; }

/* The second caller shares the operator, whose scratch the first may have. */
static void same_bits_on_any_threads(const problem *p) {
  assert_right(p, NULL);
  void *expected = copy_of_output(p);
  for (size_t threads = 2; threads <= 3; threads++) {
    kern_context *ctx = make_context(OPTIONS(.threads = threads));
    problem other = *p;
    other.output = buffer_create(p->output.bytes, PLACE_BEFORE_GUARD);
    instance runs[2];
    ASSERT_OK(instance_create(p, ctx, &runs[0]));
    runs[1] = runs[0];
    runs[1].problem = &other;
    pthread_t caller;
    void *result = NULL;
    problem_reset_output(p);
    problem_reset_output(&other);
    assert_int_equal(pthread_create(&caller, NULL, run_in_thread, &runs[1]), 0);
    ASSERT_OK(instance_run(&runs[0]));
    assert_int_equal(pthread_join(caller, &result), 0);
    assert_non_null(result);
    assert_memory_equal(p->output.data, expected, p->output.bytes);
    assert_memory_equal(other.output.data, expected, p->output.bytes);
    instance_destroy(&runs[0]);
    buffer_destroy(&other.output);
    kern_context_destroy(ctx);
  }
  free(expected);
}

/* Threads share the rows of the first two, within images and across them, and the channels of the third. */
TEST(blocks_threads_and_callers_change_no_bit) {
  for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
    problem layers[] = {
        with_residual(layer(type, 41, 45, 48, 72), true),
        with_activation(with_residual(layer(type, 13, 22, 40, 90), false), KERN_ACTIVATION_PRELU),
        layer(type, 7, 7, 224, 520)};
    layers[1].batch = 7;
    for (size_t i = 0; i < (is_quick_run() ? 1 : COUNT_OF(layers)); i++) {
      if (is_quick_run()) layers[i].height = 9;
      prepare(&layers[i]);
      assert_true(for_each_kernel(&layers[i], same_bits_on_any_threads) >= 2);
      problem_destroy(&layers[i]);
    }
  }
}

/* Threads share a signal's columns, and an image's rows. */
TEST(lines_too_give_the_same_bits_on_any_threads) {
  static const struct {
    size_t height, width;
    uint32_t kernel_height, kernel_width, dilation;
  } lines[] = {
      {1, 1501, 1, 7, 3}, {61, 13, 5, 1, 2}, {37, 30, 1, 3, 1}, {45, 27, 3, 9, 1}, {45, 27, 5, 2, 2}};
  for (size_t i = 0; i < (is_quick_run() ? 1 : COUNT_OF(lines)); i++) {
    problem p = with_residual(layer(KERN_TYPE_F32, lines[i].height, lines[i].width, 24, 40), i == 0);
    p.layer.kernel_height = lines[i].kernel_height, p.layer.kernel_width = lines[i].kernel_width;
    p.layer.dilation_height = p.layer.dilation_width = lines[i].dilation;
    p.layer.padding = KERN_PADDING_SAME;
    p.layer.pad_top = p.layer.pad_bottom = p.layer.pad_left = p.layer.pad_right = 0;
    p.batch = 1 + i;
    prepare(&p);
    assert_true(for_each_kernel(&p, same_bits_on_any_threads) >= 1);
    problem_destroy(&p);
  }
}

/* The reference has direct sums, and a NaN or an infinity must match it exactly. */
TEST(a_nan_or_an_infinity_reaches_only_the_outputs_whose_windows_hold_it) {
  static const uint32_t windows[][3] = {{3, 3, 1}, {3, 3, 1},  {1, 3, 1}, {4, 1, 2}, {1, 5, 1},
                                        {7, 1, 1}, {1, 11, 2}, {2, 7, 1}, {5, 3, 2}};
  static const float strays[] = {NAN, INFINITY, -INFINITY};
  for (size_t i = 0; i < (is_quick_run() ? 3 : COUNT_OF(windows)); i++) {
    problem p = with_residual(layer(KERN_TYPE_F32, 14, 23, i == 1 ? 11 : 17, 83), i % 2 == 0);
    p.layer.kernel_height = windows[i][0], p.layer.kernel_width = windows[i][1];
    p.layer.dilation_height = p.layer.dilation_width = windows[i][2];
    p.layer.clamp = false;
    p.batch = 2;
    prepare(&p);
    for (size_t at = 0, k = 0; at < p.input.bytes / sizeof(float); at += 701)
      ((float *)p.input.data)[at] = strays[k++ % COUNT_OF(strays)];
    assert_true(for_each_kernel(&p, same_bits_on_any_threads) >= 1);
    problem_destroy(&p);
  }
}

static void is_right(const problem *p) { assert_right(p, NULL); }

/* With 227 channels of -128, a sum just fits the 26 bits that the larger tile tells. With 228 it does not. */
TEST(sums_of_the_most_extreme_bytes_are_exact_or_left_to_another_kernel) {
  size_t kernels[2] = {0};
  for (size_t i = 0; i < 4; i++) {
    problem p = layer(KERN_TYPE_S8, 4, 4, 227 + i % 2, 16);
    p.layer.input_zero_point = p.requantize.zero_point = 0;
    p.requantize.clamp = false;
    p.requantize.scale = 100.0 / (1 << 25);
    prepare(&p);
    memset(p.input.data, i / 2 ? INT8_MAX : INT8_MIN, p.input.bytes);
    memset(p.weights.data, INT8_MIN, p.weights.bytes);
    kernels[i % 2] = for_each_kernel(&p, is_right);
    problem_destroy(&p);
  }
  assert_true(kernels[1] > 0);
  assert_int_equal(kernels[0], 2 * kernels[1]);
}

RUN_TESTS(CASE(it_is_used_only_where_it_is_allowed_safe_and_faster),
          CASE(weights_of_one_sign_and_sparse_ones_get_direct_sums),
          CASE(a_nan_or_an_infinity_reaches_only_the_outputs_whose_windows_hold_it),
          CASE(blocks_threads_and_callers_change_no_bit), CASE(lines_too_give_the_same_bits_on_any_threads),
          CASE(sums_of_the_most_extreme_bytes_are_exact_or_left_to_another_kernel))
