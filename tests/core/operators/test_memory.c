/* This program replaces glibc's allocator entry points, to count allocations and to make them fail. */
#include "support/runs.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void real_free(void *memory) __asm__("__libc_free");

static atomic_long attempts, failing_attempt, live_bytes;
static atomic_size_t largest_request;

static bool may_allocate(void) {
  if (++attempts != failing_attempt) return true;
  errno = ENOMEM;
  return false;
}

static void *counted(void *memory) {
  live_bytes += (long)malloc_usable_size(memory);
  return memory;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
KERN_API void *malloc(size_t size) { return may_allocate() ? counted(real_malloc(size)) : NULL; }
KERN_API void *calloc(size_t count, size_t size) {
  return may_allocate() ? counted(real_calloc(count, size)) : NULL;
}

KERN_API void *realloc(void *old, size_t size) {
  if (!may_allocate()) return NULL;
  live_bytes -= (long)malloc_usable_size(old);
  return counted(real_realloc(old, size));
}

KERN_API int posix_memalign(void **memory, size_t alignment, size_t size) {
  if (!may_allocate()) return ENOMEM;
  if (size > largest_request) largest_request = size;
  *memory = counted(real_memalign(alignment, size));
  return 0;
}

KERN_API void free(void *memory) {
  live_bytes -= (long)malloc_usable_size(memory);
  real_free(memory);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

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

TEST(a_model_allocates_only_while_it_loads_and_each_allocation_may_fail) {
  static const char *const folders[] = {FIXTURE_MODEL("f32"), FIXTURE_MODEL("u8")};
  for (size_t i = 0; i < COUNT_OF(folders); i++) {
    const long start = attempts;
    kern_model *model = load_model(folders[i], NULL, 0), *unmade = NULL;
    const long total = attempts - start;
    model_buffers *b = buffers_with_input(folders[i], model);
    const long before = attempts, baseline = live_bytes;
    ASSERT_OK(model_buffers_run(b));
    assert_int_equal(attempts, before);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/model.tflite", folders[i]);
    for (long n = 1; n <= total; n += is_quick_run() ? 37 : 1) {
      failing_attempt = attempts + n;
      const kern_status status = kern_model_load(NULL, path, NULL, &unmade);
      failing_attempt = 0;
      ASSERT_FAILS(status, KERN_ERROR_MEMORY, "memory");
      assert_null(unmade);
      assert_int_equal(live_bytes, baseline);
    }
    model_buffers_destroy(b);
    kern_model_destroy(model);
  }
}

TEST(a_runner_allocates_only_for_new_shapes_and_its_memory_is_bounded) {
  kern_model *model = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  kern_tensor output;
  for (size_t round = 0; round < 2; round++) {
    const long before = attempts;
    for (size_t i = 0; i < KERN_KEPT_PLANS; i++) ASSERT_OK(run_on_image(runner, 100 - i, 100, &output));
    assert_true(round ? attempts == before : attempts > before);
  }
  const long settled = live_bytes;
  for (size_t i = 0; i < 10000; i += is_quick_run() ? 97 : 1) {
    ASSERT_OK(run_on_image(runner, 1 + i / 100, 1 + i % 100, &output));
    assert_true(live_bytes < settled + settled / 2); /* small sizes have programs of their own */
  }
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

TEST(at_fixed_shapes_only_the_first_run_allocates_whichever_way_it_goes) {
  kern_model *branches = load_model(BRANCHES_MODEL, NULL, 0),
             *counting = load_model(MODEL_FIXTURE_FOLDER "/counting-f32", NULL, 0);
  kern_tensor outputs[3];
  for (int first = 0; first < 2; first++) {
    kern_runner *runner = make_runner(branches), *with_state = make_runner(counting);
    long before = 0;
    for (int run = 0; run < 5; run++) {
      const bool holds = (first + run) % 2;
      const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){1}, &(float){holds ? -9 : 9}},
                                    {KERN_TYPE_I32, 0, NULL, &(int32_t){2}}};
      ASSERT_OK(run_branches(runner, holds, 0, outputs, NULL));
      ASSERT_OK(kern_runner_run(with_state, inputs, outputs));
      if (run == 0) before = attempts;
    }
    assert_int_equal(attempts, before);
    kern_runner_destroy(runner);
    kern_runner_destroy(with_state);
  }
  kern_model_destroy(branches);
  kern_model_destroy(counting);
}

TEST(plans_share_their_packed_weights) {
  enum { LARGEST_WEIGHTS = 24 * 9 * 24 * sizeof(float) };
  kern_model *model = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  kern_tensor output;
  ASSERT_OK(run_on_image(runner, 4, 4, &output));
  const size_t compilations = kern_runner_compilations(runner);
  largest_request = 0;
  ASSERT_OK(run_on_image(runner, 3, 5, &output));
  /* A batch of more than one takes another program, with the same methods. */
  ASSERT_OK(kern_runner_run(runner, &(kern_tensor){KERN_TYPE_F32, 4, (size_t[]){2, 3, 5, 3}, test_pixels()},
                            &output));
  assert_true(kern_runner_compilations(runner) > compilations);
  assert_in_range(largest_request, 1, LARGEST_WEIGHTS - 1);
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

static kern_status run_or_retry(const kern_model *model, bool *was_retried) {
  kern_runner *runner = NULL;
  kern_status status = kern_runner_create(model, &runner);
  kern_tensor output;
  if (status == KERN_OK) status = run_stream(runner, -1, 1, 2, &output);
  if (runner && status != KERN_OK) { /* the state is as it was, so the same run gives the first result */
    ASSERT_OK(run_stream(runner, -1, 1, 2, &output));
    *was_retried = true;
  }
  if (runner) assert_true(*(const float *)output.data == 36);
  kern_runner_destroy(runner);
  return status;
}

TEST(each_allocation_of_a_runner_may_fail) {
  const long baseline = live_bytes;
  bool was_retried = false;
  /* A model keeps what its runners compile, so each try has a new one. */
  for (long n = 1, total = 1; n <= total + 1; n++) {
    kern_model *model = load_model(STREAM_MODEL, NULL, 0);
    const long start = attempts;
    failing_attempt = n > 1 ? attempts + n - 1 : 0;
    const kern_status status = run_or_retry(model, &was_retried);
    if (n == 1) {
      ASSERT_OK(status);
      total = attempts - start;
    } else {
      ASSERT_FAILS(status, KERN_ERROR_MEMORY, "memory");
    }
    kern_model_destroy(model);
    assert_int_equal(live_bytes, baseline);
  }

  assert_true(was_retried);
}

RUN_TESTS(CASE(a_runner_allocates_only_for_new_shapes_and_its_memory_is_bounded),
          CASE(at_fixed_shapes_only_the_first_run_allocates_whichever_way_it_goes),
          CASE(plans_share_their_packed_weights), CASE(each_allocation_of_a_runner_may_fail),
          CASE(running_allocates_nothing), CASE(an_operator_takes_at_most_twice_its_weights_and_bias),
          CASE(so_does_a_dense_convolution), CASE(each_allocation_may_fail_without_a_leak),
          CASE(a_model_allocates_only_while_it_loads_and_each_allocation_may_fail))
