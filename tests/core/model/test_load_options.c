/* What model.h promises of named sizes, optional inputs and seeds, and of planning without a run. */
#include "support/runs.h"

#define LOAD(folder, model, ...)                                                                             \
  kern_model_load(NULL, folder "/model.onnx",                                                                \
                  &(kern_model_options){sizeof(kern_model_options), __VA_ARGS__}, model)

static kern_tensor rows_of_two(const size_t *shape) {
  static const float x[] = {1, 2, 3, 4, 5, 6};
  return (kern_tensor){KERN_TYPE_F32, 2, shape, x};
}

TEST(a_named_size_fixes_its_axes) {
  const kern_named_size sizes[][2] = {{{"batch", 9, false}, {"batch", 3, false}},
                                      {{"DATA_BATCH", 3, true}, {"DATA_BATCH", 9, false}}};
  kern_model *model = NULL;
  kern_tensor outputs[2];
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    ASSERT_OK(LOAD(SESSION_MODEL, &model, .named_sizes = sizes[i], 2));
    assert_true(kern_model_input(model, 0)->open_axes == 0 && kern_model_output(model, 0)->shape[0] == 3);
    assert_true(kern_model_output(model, 0)->declared->has_open_rank);
    kern_runner *runner = make_runner(model);
    const kern_tensor x = rows_of_two((size_t[]){2, 2});
    ASSERT_REFUSED(kern_runner_run(runner, &x, outputs), "takes 3x2");
    kern_runner_destroy(runner);
    kern_model_destroy(model);
  }
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .named_size_count = 1), "named_sizes is NULL");
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .named_sizes = &(kern_named_size){0}, 1), "name is NULL");
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .named_sizes = &(kern_named_size){"batch", SIZE_MAX, false}, 1),
                 "a named size");
}

TEST(an_optional_input_is_a_constant_until_it_is_named) {
  kern_model *model = NULL;
  kern_tensor outputs[2];
  const kern_tensor inputs[] = {rows_of_two((size_t[]){1, 2}), {KERN_TYPE_F32, 0, NULL, &(float){3}}};
  for (size_t count = 0; count < 2; count++) {
    ASSERT_OK(LOAD(SESSION_MODEL, &model, .optional_inputs = (const char *[]){"scale"}, count));
    assert_string_equal(kern_model_optional_input(model, 1)->name, "scale");
    assert_true(kern_model_optional_input(model, 2) == NULL && kern_model_input(model, 1 + count) == NULL);
    kern_runner *runner = make_runner(model);
    ASSERT_OK(kern_runner_run(runner, inputs, outputs));
    assert_true(((const float *)outputs[0].data)[1] == (count ? 26 : 22));
    kern_runner_destroy(runner);
    kern_model_destroy(model);
  }
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .optional_inputs = (const char *[]){"z"}, 1),
                 "no optional input \"z\"");
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .optional_inputs = (const char *[]){"x"}, 1),
                 "has a value already");
  ASSERT_REFUSED(LOAD(SESSION_MODEL, &model, .optional_inputs = (const char *[]){NULL}, 1),
                 "optional_inputs[0] is NULL");
  const kern_model_options options = {sizeof options, .optional_inputs = (const char *[]){"z"}, 1};
  ASSERT_REFUSED(kern_model_load(NULL, OPEN_MODEL "/model.tflite", &options, &model), "no optional inputs");
}

typedef struct {
  float runs[2][4];
} noise;

static noise noise_with(size_t seed) {
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){4}, (float[4]){0}},
                                {KERN_TYPE_I64, 0, NULL, &(int64_t){0}}};
  kern_model *model = NULL;
  kern_tensor outputs[2];
  noise drawn;
  ASSERT_OK(LOAD(LONG_MODEL, &model, .seed = seed));
  kern_runner *runner = make_runner(model);
  for (size_t run = 0; run < 2; run++) {
    ASSERT_OK(kern_runner_run(runner, inputs, outputs));
    memcpy(drawn.runs[run], outputs[1].data, sizeof *drawn.runs);
  }
  kern_runner_destroy(runner);
  kern_model_destroy(model);
  return drawn;
}

TEST(a_seed_makes_random_numbers_repeat) {
  const noise drawn[] = {noise_with(5), noise_with(5), noise_with(6), noise_with(0), noise_with(0)};
  assert_memory_equal(&drawn[0], &drawn[1], sizeof(noise));
  assert_memory_not_equal(drawn[0].runs[0], drawn[0].runs[1], sizeof drawn[0].runs[0]);
  for (size_t i = 2; i < COUNT_OF(drawn); i++)
    assert_memory_not_equal(&drawn[i - 1], &drawn[i], sizeof(noise));
}

TEST(preparing_tells_the_shapes_and_leaves_a_plan) {
  kern_model *model = load_model(OPEN_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  kern_tensor output, image = {KERN_TYPE_F32, 4, (size_t[]){1, 20, 36, 3}, NULL};
  ASSERT_OK(kern_runner_prepare(runner, &image, &output));
  assert_true(output.rank == 4 && output.shape[1] == 20 && output.shape[2] == 36 && output.data == NULL);
  const size_t compilations = kern_runner_compilations(runner);
  ASSERT_OK(run_on_image(runner, 20, 36, &output));
  assert_int_equal(kern_runner_compilations(runner), compilations);

  image.rank = 3;
  ASSERT_REFUSED(kern_runner_prepare(runner, &image, &output), "its shape is 1x20x36");
  ASSERT_REFUSED(kern_runner_prepare(runner, NULL, &output), "inputs is NULL");
  ASSERT_REFUSED(kern_runner_prepare(runner, &image, NULL), "outputs is NULL");
  ASSERT_REFUSED(kern_runner_prepare(NULL, &image, &output), "runner is NULL");
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

TEST(where_values_decide_only_a_run_can_tell_the_shapes) {
  kern_model *model = load_model(LONG_MODEL, NULL, 0);
  kern_runner *runner = make_runner(model);
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){4}, NULL}, {KERN_TYPE_I64, 0, NULL, NULL}};
  kern_tensor outputs[2];
  ASSERT_FAILS(kern_runner_prepare(runner, inputs, outputs), KERN_ERROR_UNSUPPORTED, "values decide");
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

RUN_TESTS(CASE(a_named_size_fixes_its_axes), CASE(an_optional_input_is_a_constant_until_it_is_named),
          CASE(a_seed_makes_random_numbers_repeat), CASE(preparing_tells_the_shapes_and_leaves_a_plan),
          CASE(where_values_decide_only_a_run_can_tell_the_shapes))
