/* When operators allocate, how much, and what happens when that fails. */
#include "support/allocator.h"
#include "support/support.h"

enum { PROBLEMS = 10 };

static void prepare_all(problem all[PROBLEMS]) {
  all[0] = (problem){.op = KERN_OPERATOR_RMAX, .n = 500000};
  all[1] = (problem){.op = KERN_OPERATOR_WINDOW, .batch = 600, .n = 400};
  all[2] = (problem){.op = KERN_OPERATOR_REQUANTIZE,
                     .n = 300000,
                     .requantize = {.type = KERN_TYPE_U8, .scale = 0.1, .channels = 3}};
  all[3] = (problem){.op = KERN_OPERATOR_POINTWISE,
                     .n = 300,
                     .no_bias = true,
                     .pointwise = {.input_channels = 64, .output_channels = 64}};
  all[4] = square_layer(KERN_TYPE_F32, 40, 40, 3, 1);
  all[5] = square_layer(KERN_TYPE_S8, 20, 40, 9, 1);
  all[5].layer.weight_layout = KERN_WEIGHTS_CHW;
  all[5].no_bias = true;
  all[6] = square_layer(KERN_TYPE_F32, 4, 4, 3, 1);
  all[6].layer.kernel = "scalar.dwconv_f32";
  all[7] = with_activation(dense_layer(KERN_TYPE_F32, 40, 3, 24, 3, 2), KERN_ACTIVATION_PRELU);
  all[8] = with_activation(with_residual(dense_layer(KERN_TYPE_S8, 20, 16, 40, 3, 1), true),
                           KERN_ACTIVATION_HARD_SWISH);
  all[8].layer.weight_layout = KERN_WEIGHTS_CHW;
  all[9] = with_activation(square_layer(KERN_TYPE_U8, 20, 16, 3, 1), KERN_ACTIVATION_PRELU);
  for (size_t i = 0; i < PROBLEMS; i++) prepare(&all[i]);
}

TEST(running_allocates_nothing) {
  problem all[PROBLEMS];
  prepare_all(all);
  for (size_t threads = 1; threads <= 2; threads++) {
    kern_context *ctx = make_context(OPTIONS(.threads = threads, .flags = KERN_CONTEXT_SPIN));
    for (size_t i = 0; i < PROBLEMS; i++) {
      instance run;
      ASSERT_OK(instance_create(&all[i], ctx, &run));
      const long before = attempts;
      ASSERT_OK(instance_run(&run));
      assert_int_equal(attempts, before);
      instance_destroy(&run);
    }
    kern_context_destroy(ctx);
  }
  for (size_t i = 0; i < PROBLEMS; i++) problem_destroy(&all[i]);
}

/* A quantized layer has a bias and a scale for each channel too, which the integer schemes spread out. */
static size_t memory_limit(const problem *p) {
  const bool is_dense = p->op == KERN_OPERATOR_CONV;
  const size_t channels = ((is_dense ? p->outputs : p->layer.channels) + 15) / 16 * 16;
  const size_t weights = kit_of(p->op)->multiply_adds(p);
  if (p->layer.type == KERN_TYPE_F32) return 2 * channels * (weights + 1) * sizeof(float) + 4096;
  if (!is_dense) return 2 * channels * (3 * weights + 40) + 4096;
  return channels * (2 * weights + (p->requantize.scheme == KERN_REQUANTIZE_FP32 ? 16 : 48)) + 4096;
}

static void measure_operator(kern_context *ctx, void *argument) {
  const problem *p = argument;
  const long before = live_bytes;
  instance made;
  ASSERT_OK(instance_create(p, ctx, &made));
  assert_in_range(live_bytes - before, p->weights.bytes, memory_limit(p));
  instance_destroy(&made);
  assert_int_equal(live_bytes, before);
}

TEST(an_operator_takes_at_most_twice_its_weights_and_bias) {
  static const size_t channels[] = {1, 17, 33, 116, 1024};
  for (size_t c = 0; c < COUNT_OF(channels); c++)
    for (uint32_t taps = 1; taps <= 13; taps += taps == 5 ? 8 : 2)
      for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_S8; type++) {
        problem p = square_layer(type, 1, channels[c], taps, 1);
        if (type != KERN_TYPE_F32) p.requantize.scheme = KERN_REQUANTIZE_TFLITE;
        prepare(&p);
        for_each_isa(measure_operator, &p);
        problem_destroy(&p);
      }
}

TEST(so_does_a_dense_convolution) {
  static const size_t shapes[][3] = {{1, 64, 5}, {3, 32, 3}, {8, 1024, 1}, {17, 33, 3}, {1280, 1001, 1}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    for (kern_type type = KERN_TYPE_F32; type <= KERN_TYPE_U8; type++) {
      problem p = dense_layer(type, 1, shapes[i][0], shapes[i][1], (uint32_t)shapes[i][2], 1);
      if (type == KERN_TYPE_U8) p.requantize.scheme = KERN_REQUANTIZE_TFLITE;
      prepare(&p);
      for_each_isa(measure_operator, &p);
      problem_destroy(&p);
    }
}

static kern_status create_everything(const kern_context_options *options, const problem all[PROBLEMS]) {
  kern_context *ctx = NULL;
  kern_status status = kern_context_create(options, &ctx);
  for (size_t i = 0; status == KERN_OK && i < PROBLEMS; i++) {
    instance made;
    status = instance_create(&all[i], ctx, &made);
    instance_destroy(&made);
  }
  kern_context_destroy(ctx);
  return status;
}

TEST(each_allocation_may_fail_without_a_leak) {
  problem all[PROBLEMS];
  prepare_all(all);
  static const char tuning[] = "kern-tuning 1\ncpu any\nend\n";
  write_file(scratch_path("tuning"), tuning, strlen(tuning));
  const kern_context_options *options = OPTIONS(.threads = 2, .tuning_file = scratch_path("tuning"));
  /* The C library keeps a few things for good: thread stacks, and the plugins that a live context holds. */
  assert_non_null(kern_context_isa(NULL));
  ASSERT_OK(create_everything(options, all));
  const long start = attempts;
  ASSERT_OK(create_everything(options, all));
  const long total = attempts - start, baseline = live_bytes;
  long errors = 0;
  for (long n = 1; n <= total; n++) {
    failing_attempt = attempts + n;
    const kern_status status = create_everything(options, all);
    failing_attempt = 0;
    if (status != KERN_OK) {
      assert_int_equal(status, KERN_ERROR_MEMORY);
      ASSERT_CONTAINS(kern_last_error(), "memory");
      errors++;
    }
    assert_int_equal(live_bytes, baseline);
  }
  assert_true(total > 20);
  assert_int_equal(errors, total);
  for (size_t i = 0; i < PROBLEMS; i++) problem_destroy(&all[i]);
}

RUN_TESTS(CASE(running_allocates_nothing), CASE(an_operator_takes_at_most_twice_its_weights_and_bias),
          CASE(so_does_a_dense_convolution), CASE(each_allocation_may_fail_without_a_leak))
