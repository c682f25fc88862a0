/* However a model is chained and shared among threads, its results are those of the plain plan.
 * tests/runtimes does this on random networks; here it runs on every ISA, and under the sanitizers. */
#include "support/models.h"

static model_buffers *run_planned(const char *folder, kern_context *ctx, const char *variable,
                                  const char *value) {
  assert_int_equal(setenv(variable, value, 1), 0);
  model_buffers *b = buffers_with_input(folder, load_model(folder, ctx, 0));
  unsetenv(variable);
  ASSERT_OK(model_buffers_run(b));
  return b;
}

static const char *const folders[] = {MODEL_FIXTURE_FOLDER "/every-block-f32",
                                      MODEL_FIXTURE_FOLDER "/every-block-s8", FIXTURE_MODEL("u8")};

static void compare_plans(kern_context *ctx, void *unused) {
  static const char *const chain_bytes[] = {"", "1", "9000"};
  (void)unused;
  for (size_t i = 0; i < COUNT_OF(folders); i++) {
    model_buffers *plain = run_planned(folders[i], ctx, "KERN_SKIP_PASSES", "all");
    for (size_t k = 0; k < COUNT_OF(chain_bytes); k++) {
      model_buffers *b = run_planned(folders[i], ctx, "KERN_CHAIN_BYTES", chain_bytes[k]);
      assert_same_outputs(b, plain);
      release_model(b);
    }
    release_model(plain);
  }
}

TEST(chains_change_no_result) { for_each_isa(compare_plans, NULL); }

/* A pool may well have fewer threads than it says. */
static void one_after_another(void *calls, size_t count, void (*task)(void *, size_t), void *argument) {
  ++*(size_t *)calls;
  while (count-- > 0) task(argument, count);
}

TEST(threads_change_no_result_and_wake_once_a_run) {
  for (size_t threads = 2; threads <= 7; threads += 5) {
    kern_context *ctx = make_context(OPTIONS(.threads = threads));
    compare_plans(ctx, NULL);
    kern_context_destroy(ctx);
  }
  size_t calls = 0;
  kern_context *ctx =
      make_context(OPTIONS(.threads = 4, .parallel_for = one_after_another, .parallel_for_pool = &calls));
  compare_plans(ctx, NULL);
  assert_int_equal(calls, 2 * COUNT_OF(folders)); /* the forced plans; the others are too small to share */
  kern_context_destroy(ctx);
}

TEST(each_step_is_timed_and_tells_its_stage) {
  enum { MOST_STEPS = 64 };
  model_buffers *b = run_planned(folders[0], NULL, "KERN_CHAIN_BYTES", "1");
  double seconds[MOST_STEPS] = {0};
  assert_null(kern_model_step(b->model, MOST_STEPS));
  ASSERT_OK(
      kern_model_time_steps(b->model, (const void *const *)b->inputs, b->outputs, b->workspace, seconds));
  size_t count = 0;
  for (; kern_model_step(b->model, count); count++) assert_true(seconds[count] > 0);
  assert_true(kern_model_step(b->model, count - 1)->stage < count / 2);
  assert_true(kern_model_step(b->model, 0)->bands > 1);
  release_model(b);
}

TEST(the_int8_mobilenet_v2_needs_less_than_a_megabyte) {
  require_trained_models();
  static const char *const trained[] = {TRAINED_MODEL_FOLDER "/mobilenet-v2-s8",
                                        TRAINED_MODEL_FOLDER "/mobilenet-v2-torch-s8"};
  for (size_t i = 0; i < COUNT_OF(trained); i++) {
    kern_model *model = load_model(trained[i], NULL, 0);
    assert_in_range(kern_model_workspace_size(model), 1, 999999);
    kern_model_destroy(model);
  }
}

RUN_TESTS(CASE(chains_change_no_result), CASE(threads_change_no_result_and_wake_once_a_run),
          CASE(each_step_is_timed_and_tells_its_stage),
          CASE(the_int8_mobilenet_v2_needs_less_than_a_megabyte))
