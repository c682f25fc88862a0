/* When models and runners allocate, how much, and what happens when that fails. */
#include "support/allocator.h"
#include "support/runs.h"

#include <limits.h>

TEST(a_model_allocates_only_while_it_loads_and_each_allocation_may_fail) {
  static const char *const folders[] = {FIXTURE_MODEL("f32"), FIXTURE_MODEL("u8")};
  assert_non_null(kern_context_isa(NULL)); /* the default context is made once, and must not be counted */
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

RUN_TESTS(CASE(a_model_allocates_only_while_it_loads_and_each_allocation_may_fail),
          CASE(a_runner_allocates_only_for_new_shapes_and_its_memory_is_bounded),
          CASE(at_fixed_shapes_only_the_first_run_allocates_whichever_way_it_goes),
          CASE(plans_share_their_packed_weights), CASE(each_allocation_of_a_runner_may_fail))
