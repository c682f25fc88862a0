/* What model.h promises of runners. tests/runtimes/test_runners.py compares their results with LiteRT's. */
#include "support/runs.h"

#include <pthread.h>

static kern_model *load_for_size(kern_context *ctx, size_t height, size_t width) {
  const kern_tensor shape = {.rank = 4, .shape = (size_t[]){1, height, width, 3}};
  kern_model *model = NULL;
  ASSERT_OK(kern_model_load(
      ctx, OPEN_MODEL "/model.tflite",
      &(kern_model_options){sizeof(kern_model_options), .input_shapes = &shape, .input_shape_count = 1},
      &model));
  return model;
}

/* Between guard pages, in a model that has that size as its stored one. */
static void assert_is_result(const kern_tensor *output, kern_context *ctx, size_t height, size_t width,
                             const void *input) {
  model_buffers *b = model_buffers_create(load_for_size(ctx, height, width), PLACE_BEFORE_GUARD);
  memcpy(b->inputs[0], input, kern_model_input(b->model, 0)->bytes);
  ASSERT_OK(model_buffers_run(b));
  assert_null(b->runner);
  assert_int_equal(output->rank, 4);
  assert_memory_equal(output->shape, ((size_t[]){1, height, width, 3}), 4 * sizeof(size_t));
  assert_memory_equal(output->data, b->outputs[0], b->results[0].bytes);
  release_model(b);
}

static void try_sizes(kern_context *ctx, void *unused) {
  static const size_t sides[] = {8, 1, 7, 30, 8, 2, 7};
  (void)unused;
  kern_model *model = load_model(OPEN_MODEL, ctx, 0);
  kern_runner *runner = make_runner(model);
  kern_model_destroy(model);
  for (size_t i = 0; i < COUNT_OF(sides); i++) {
    kern_tensor output;
    ASSERT_OK(run_on_image(runner, sides[i], sides[i] + i % 2, &output));
    assert_is_result(&output, ctx, sides[i], sides[i] + i % 2, test_pixels());
  }
  kern_runner_destroy(runner);
}

TEST(a_runner_takes_any_size_and_keeps_its_model_alive) { for_each_isa(try_sizes, NULL); }

TEST(the_bytes_may_be_gone_before_a_new_size_is_planned) {
  size_t size = 0;
  char *bytes = read_model_file(OPEN_MODEL, &size);
  kern_model *model = NULL;
  ASSERT_OK(kern_model_load_bytes(NULL, bytes, size, NULL, &model));
  memset(bytes, 0xFF, size);
  kern_runner *runner = make_runner(model);
  kern_tensor output;
  ASSERT_OK(run_on_image(runner, 5, 5, &output)); /* whose padding needs another packing */
  assert_is_result(&output, NULL, 5, 5, test_pixels());
  kern_runner_destroy(runner);
  kern_model_destroy(model);
  free(bytes);
}

TEST(an_output_may_be_the_next_input) {
  kern_model *model = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  kern_tensor both;
  float before[9 * 9 * 3];
  ASSERT_OK(run_on_image(runner, 9, 9, &both));
  for (int turn = 0; turn < 3; turn++) {
    const void *input = both.data;
    memcpy(before, input, sizeof before);
    ASSERT_OK(kern_runner_run(runner, &both, &both));
    assert_ptr_not_equal(both.data, input);
    assert_is_result(&both, NULL, 9, 9, before);
  }
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

static void assert_stream_gives(kern_runner *runner, float x, int32_t index, int32_t count, float first) {
  kern_tensor output;
  ASSERT_OK(run_stream(runner, x, index, count, &output));
  assert_int_equal(output.shape[0], 4 * (count + 1));
  assert_true(((const float *)output.data)[(size_t)count * 4] == first);
}

TEST(state_carries_over_and_a_failed_run_leaves_it) {
  kern_model *model = load_model(STREAM_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model), *other = make_runner(model);
  assert_true(kern_model_has_state(model));
  ASSERT_REFUSED(kern_model_run(model, NULL, NULL, NULL), "runner");
  assert_stream_gives(runner, 1, 1, 0, 11);
  assert_stream_gives(runner, 1, 2, 2, 444);
  kern_tensor untouched = {.rank = 77};
  ASSERT_REFUSED(run_stream(runner, 1, 3, 0, &untouched), "(GATHER): it takes index 3 of 3");
  ASSERT_REFUSED(run_stream(runner, 1, 0, -5, &untouched),
                 "(TILE)"); /* after the state's next value is made */
  assert_int_equal(untouched.rank, 77);
  assert_stream_gives(runner, -20, 1, 1, 178);
  assert_stream_gives(other, 0, 0, 0, 1);
  kern_runner_reset(runner);
  assert_stream_gives(runner, 2, 0, 0, 3);
  kern_runner_destroy(runner);
  kern_runner_destroy(other);
  kern_model_destroy(model);
}

TEST(state_can_be_read_and_set) {
  kern_model *model = load_model(STREAM_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model), *other = make_runner(model);
  kern_tensor kept;
  size_t count = 0;
  assert_stream_gives(runner, 1, 1, 0, 11);
  for (; kern_model_state(model, count); count++) {
    ASSERT_OK(kern_runner_get_state(runner, count, &kept));
    assert_true(kept.type == kern_model_state(model, count)->type &&
                kern_model_state(model, count)->index == SIZE_MAX);
    ASSERT_OK(kern_runner_set_state(other, count, &kept));
    ASSERT_OK(kern_runner_set_state(runner, count, &kept));
  }
  assert_stream_gives(runner, 1, 2, 2, 444);
  assert_stream_gives(other, 1, 2, 2, 444);
  ASSERT_REFUSED(kern_runner_set_state(other, 0, &(kern_tensor){.type = KERN_TYPE_BOOL}),
                 "state 0: it is BOOL");
  ASSERT_REFUSED(kern_runner_get_state(other, count, &kept), "but the state has");
  ASSERT_REFUSED(kern_runner_get_state(other, 0, NULL), "state is NULL");
  assert_stream_gives(other, -20, 1, 1, 178);
  while (count-- > 0) ASSERT_OK(kern_runner_set_state(other, count, NULL));
  assert_stream_gives(other, 2, 0, 0, 3);
  kern_runner_destroy(runner);
  kern_runner_destroy(other);
  kern_model_destroy(model);
}

TEST(a_runner_checks_its_arguments) {
  kern_model *model = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  const size_t shape[] = {1, 2, 2, 3};
  const float *x = test_pixels();
  const struct {
    kern_tensor input;
    const char *words;
  } mistakes[] = {{{KERN_TYPE_U8, 4, shape, x}, "input 0 (\"t0\"): it is UINT8, but the model takes FLOAT32"},
                  {{KERN_TYPE_F32, 3, shape, x}, "its shape is 1x2x2, but the model takes ?x?x?x3"},
                  {{KERN_TYPE_F32, 4, (size_t[]){1, 2, 2, 4}, x}, "its shape is 1x2x2x4"},
                  {{KERN_TYPE_F32, 99, shape, x}, "99 axes"},
                  {{KERN_TYPE_F32, 4, (size_t[]){SIZE_MAX / 2 + 1, 2, 2, 3}, x}, "limit"},
                  {{KERN_TYPE_F32, 4, NULL, x}, "shape is NULL"},
                  {{KERN_TYPE_F32, 4, shape, NULL}, "data is NULL"},
                  {{KERN_TYPE_F32, 4, shape, (const char *)x + 1}, "not aligned"}};
  kern_tensor output;
  for (size_t i = 0; i < COUNT_OF(mistakes); i++)
    ASSERT_REFUSED(kern_runner_run(runner, &mistakes[i].input, &output), mistakes[i].words);
  ASSERT_REFUSED(kern_runner_run(NULL, &output, &output), "runner is NULL");
  ASSERT_REFUSED(kern_runner_run(runner, NULL, &output), "inputs is NULL");
  ASSERT_REFUSED(run_on_image(runner, 2, 2, NULL), "outputs is NULL");
  ASSERT_REFUSED(kern_runner_create(NULL, &runner), "model is NULL");
  ASSERT_FAILS(run_on_image(runner, 0, 2, &output), KERN_ERROR_UNSUPPORTED, "empty");
  ASSERT_OK(run_on_image(runner, 2, 2, &output));
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

static void *run_many_sizes(void *runner) {
  kern_tensor output;
  for (size_t side = 1; side <= 12; side++)
    if (run_on_image(runner, side, 13 - side, &output) != KERN_OK) return runner;
  return NULL;
}

TEST(runners_of_one_model_plan_at_once) {
  enum { THREADS = 4 };
  kern_context *ctx = make_context(OPTIONS(.threads = 2));
  kern_model *model = load_model(OPEN_MODEL, ctx, 0);
  kern_runner *runners[THREADS];
  pthread_t threads[THREADS];
  test_pixels();
  for (size_t i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, run_many_sizes, runners[i] = make_runner(model)), 0);
  for (size_t i = 0; i < THREADS; i++) {
    void *failed = NULL;
    kern_tensor output;
    pthread_join(threads[i], &failed);
    assert_null(failed);
    ASSERT_OK(run_on_image(runners[i], 5, 8, &output));
    assert_is_result(&output, NULL, 5, 8, test_pixels());
    kern_runner_destroy(runners[i]);
  }
  kern_model_destroy(model);
  kern_context_destroy(ctx);
}

static void count_step(void *count, const kern_step_info *step, double seconds) {
  assert_true(seconds > 0);
  *(size_t *)count += step->kernel && strcmp(step->kernel->name, "scratch.negate") == 0;
}

TEST(a_plugin_on_the_common_entry_gets_its_scratch) {
  kern_context *ctx = make_context(OPTIONS(.plugin_path = FIXTURE("scratch")));
  model_buffers *b = model_buffers_create(load_model(STREAM_MODEL, ctx, 0), PLACE_BEFORE_GUARD);
  *(float *)b->inputs[0] = -50;
  size_t count = 0;
  ASSERT_OK(model_buffers_observe(b, count_step, &count));
  assert_int_equal(count, 1);
  assert_memory_equal(b->outputs[0], ((float[]){49, -2, -3, -4}), 4 * sizeof(float));
  release_model(b);
  kern_context_destroy(ctx);
}

RUN_TESTS(CASE(a_runner_takes_any_size_and_keeps_its_model_alive),
          CASE(the_bytes_may_be_gone_before_a_new_size_is_planned), CASE(an_output_may_be_the_next_input),
          CASE(state_carries_over_and_a_failed_run_leaves_it), CASE(state_can_be_read_and_set),
          CASE(a_runner_checks_its_arguments), CASE(runners_of_one_model_plan_at_once),
          CASE(a_plugin_on_the_common_entry_gets_its_scratch))
