/* What model.h promises of a run's options, and of cancelling. */
#include "support/runs.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
  float places[3][4];
  void *given[3];
  size_t questions[3], step_count;
  const char *node_types[8];
} caller;

static void *give_place(void *argument, size_t index, const kern_tensor *form, size_t bytes) {
  caller *c = argument;
  assert_int_equal(bytes, (form->rank ? form->shape[0] : 1) * sizeof(float));
  c->questions[index]++;
  return c->given[index];
}

static void note_step(void *argument, const kern_step_info *step, double seconds) {
  caller *c = argument;
  assert_true(seconds >= 0 && step->node_name[0] != '\0' && c->step_count < COUNT_OF(c->node_types));
  c->node_types[c->step_count++] = step->node_type;
}

static kern_run_options options_for(caller *c) {
  *c = (caller){.given = {c->places[0], c->places[1], c->places[2]}};
  return (kern_run_options){sizeof(kern_run_options), .place_output = give_place, .argument = c};
}

static kern_runner *runner_of(const char *folder) {
  kern_model *model = load_model(folder, NULL, 0);
  kern_runner *runner = make_runner(model);
  kern_model_destroy(model);
  return runner;
}

TEST(outputs_go_where_the_caller_says) {
  static const float expected[2][3][4] = {{{-1, -2, -3}, {1, 4, 9}, {6}}, {{-1, -2, -3}, {2, 4, 6}, {3}}};
  kern_runner *runner = runner_of(BRANCHES_MODEL);
  kern_tensor outputs[3];
  caller c;
  for (int holds = 0; holds < 2; holds++) {
    const kern_run_options options = options_for(&c);
    ASSERT_OK(run_branches(runner, holds, 2, outputs, &options));
    assert_memory_equal(c.places, expected[holds], sizeof c.places);
    for (size_t i = 0; i < 3; i++) assert_true(outputs[i].data == c.places[i] && c.questions[i] == 1);
  }

  const kern_run_options options = options_for(&c);
  c.given[1] = NULL;
  ASSERT_OK(run_branches(runner, true, 2, outputs, &options));
  assert_true(c.places[1][0] == 0 && c.questions[1] == 1);
  assert_memory_equal(outputs[1].data, expected[1][1], 3 * sizeof(float));
  kern_runner_destroy(runner);
}

TEST(a_run_that_is_refused_writes_to_no_place) {
  kern_runner *runner = runner_of(BRANCHES_MODEL);
  kern_tensor outputs[3];
  caller c;
  const kern_run_options options = options_for(&c);
  ASSERT_REFUSED(run_branches(runner, true, 3, outputs, &options), "index 3 of 3");
  c.given[2] = (char *)c.places[2] + 1;
  ASSERT_REFUSED(run_branches(runner, false, 0, outputs, &options), "output 2 is not aligned");
  c.given[2] = &c.places[1][2];
  ASSERT_REFUSED(run_branches(runner, false, 0, outputs, &options), "overlaps that of output 1");
  c.given[2] = c.places[2], c.given[0] = c.places[1];
  ASSERT_REFUSED(run_branches(runner, false, 0, outputs, &options), "overlaps that of output");
  assert_memory_equal(c.places, (float[3][4]){{0}}, sizeof c.places);

  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){3}, &c.places[2][1]},
                                {KERN_TYPE_BOOL, 0, NULL, &(bool){false}},
                                {KERN_TYPE_I64, 0, NULL, &(int64_t){0}}};
  c.given[0] = NULL, c.given[1] = c.places[2], c.given[2] = NULL;
  ASSERT_REFUSED(kern_runner_run_with(runner, inputs, outputs, &options), "overlaps input 0");
  ASSERT_REFUSED(kern_runner_run_with(runner, inputs, outputs, &(kern_run_options){0}), "struct_size");
  kern_runner_destroy(runner);
}

TEST(an_output_may_take_the_place_of_an_input_that_others_still_need) {
  kern_runner *runner = runner_of(BRANCHES_MODEL);
  kern_tensor outputs[3];
  caller c;
  const kern_run_options options = options_for(&c);
  memcpy(c.places[0], (float[]){1, 2, 3}, 3 * sizeof(float));
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){3}, c.places[0]},
                                {KERN_TYPE_BOOL, 0, NULL, &(bool){true}},
                                {KERN_TYPE_I64, 0, NULL, &(int64_t){2}}};
  ASSERT_OK(kern_runner_run_with(runner, inputs, outputs, &options));
  assert_memory_equal(c.places, ((float[3][4]){{-1, -2, -3}, {2, 4, 6}, {3}}), sizeof c.places);
  kern_runner_destroy(runner);
}

TEST(what_is_not_wanted_is_left_out_but_still_checked) {
  kern_runner *runner = runner_of(BRANCHES_MODEL);
  kern_tensor outputs[3];
  caller c;
  kern_run_options options = options_for(&c);
  options.wanted = (bool[]){false, false, true}, options.observer = note_step;
  ASSERT_OK(run_branches(runner, false, 0, outputs, &options));
  assert_true(outputs[0].data == NULL && outputs[1].data == NULL && c.places[2][0] == 6);
  assert_true(outputs[1].rank == 1 && outputs[1].shape[0] == 3 && c.questions[0] + c.questions[1] == 0);
  assert_string_equal(c.node_types[c.step_count - 1], "ReduceSum");
  for (size_t i = 0; i < c.step_count; i++) assert_string_not_equal(c.node_types[i], "Mul");

  options.wanted = (bool[]){false, true, false};
  ASSERT_REFUSED(run_branches(runner, true, 3, outputs, &options), "index 3 of 3");
  kern_runner_destroy(runner);
}

static atomic_bool has_ended;

static void *keep_cancelling(void *runner) {
  while (!has_ended) kern_runner_cancel(runner);
  return NULL;
}

TEST(a_cancelled_run_leaves_the_state_and_the_next_run_alone) {
  kern_model *model = NULL;
  ASSERT_OK(kern_model_load(NULL, STREAM_MODEL "/model.tflite",
                            &(kern_model_options){sizeof(kern_model_options), .max_turns = SIZE_MAX},
                            &model));
  kern_runner *runner = make_runner(model);
  kern_tensor output;
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, runner), 0);
  const kern_status status = run_stream(runner, 5, 0, INT32_MAX - 1, &output);
  has_ended = true;
  pthread_join(thread, NULL);
  ASSERT_FAILS(status, KERN_ERROR_CANCELLED, "cancelled");

  kern_runner_cancel(runner);
  kern_runner_cancel(NULL);
  ASSERT_OK(run_stream(runner, 1, 1, 0, &output));
  assert_true(*(const float *)output.data == 11);
  kern_runner_destroy(runner);
  kern_model_destroy(model);
}

static void cancel(void *runner) { kern_runner_cancel(runner); }

TEST(only_a_long_run_is_announced) {
  kern_runner *runner = runner_of(STREAM_MODEL);
  const kern_run_options options = {sizeof options, .argument = runner, .before_long_work = cancel};
  int32_t index = 0, turns = 3;
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){4}, (float[4]){0}},
                                {KERN_TYPE_I32, 0, NULL, &index},
                                {KERN_TYPE_I32, 0, NULL, &turns}};
  kern_tensor output;
  ASSERT_FAILS(kern_runner_run_with(runner, inputs, &output, &options), KERN_ERROR_CANCELLED, "cancelled");
  ASSERT_OK(kern_runner_run(runner, inputs, &output));
  ASSERT_OK(kern_runner_run_with(runner, inputs, &output, &options));
  turns = 100000;
  ASSERT_FAILS(kern_runner_run_with(runner, inputs, &output, &options), KERN_ERROR_CANCELLED, "cancelled");
  kern_runner_destroy(runner);
}

RUN_TESTS(CASE(only_a_long_run_is_announced), CASE(outputs_go_where_the_caller_says),
          CASE(a_run_that_is_refused_writes_to_no_place),
          CASE(an_output_may_take_the_place_of_an_input_that_others_still_need),
          CASE(what_is_not_wanted_is_left_out_but_still_checked),
          CASE(a_cancelled_run_leaves_the_state_and_the_next_run_alone))
