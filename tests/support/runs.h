/* Runs of the fixtures that need a runner. runner_models.py and onnx_models.py in tests/runtimes say what
 * they compute. */
#pragma once

#include "support/models.h"

#define OPEN_MODEL MODEL_FIXTURE_FOLDER "/open-f32"
#define STREAM_MODEL MODEL_FIXTURE_FOLDER "/stream-f32"
#define BRANCHES_MODEL MODEL_FIXTURE_FOLDER "/branches-f32"
#define SESSION_MODEL MODEL_FIXTURE_FOLDER "/session-f32"
#define LONG_MODEL MODEL_FIXTURE_FOLDER "/long-f32"

enum { MOST_TEST_PIXELS = 128 * 128 };

static inline kern_runner *make_runner(const kern_model *model) {
  kern_runner *runner = NULL;
  ASSERT_OK(kern_runner_create(model, &runner));
  return runner;
}

static inline const float *test_pixels(void) {
  static float pixels[3 * MOST_TEST_PIXELS];
  if (pixels[1] == 0)
    for (size_t i = 0; i < COUNT_OF(pixels); i++) pixels[i] = (float)(i * 7919 % 1009) / 503;
  return pixels;
}

static inline kern_status run_on_image(kern_runner *runner, size_t height, size_t width,
                                       kern_tensor *output) {
  return kern_runner_run(
      runner, &(kern_tensor){KERN_TYPE_F32, 4, (size_t[]){1, height, width, 3}, test_pixels()}, output);
}

static inline kern_status run_stream(kern_runner *runner, float x, int32_t index, int32_t count,
                                     kern_tensor *output) {
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){4}, (float[]){x, x, x, x}},
                                {KERN_TYPE_I32, 0, NULL, &index},
                                {KERN_TYPE_I32, 0, NULL, &count}};
  return kern_runner_run(runner, inputs, output);
}

/* On the floats 1, 2 and 3. There are three outputs. */
static inline kern_status run_branches(kern_runner *runner, bool holds, int64_t index, kern_tensor *outputs,
                                       const kern_run_options *options) {
  static const float x[] = {1, 2, 3};
  const kern_tensor inputs[] = {{KERN_TYPE_F32, 1, (size_t[]){3}, x},
                                {KERN_TYPE_BOOL, 0, NULL, &holds},
                                {KERN_TYPE_I64, 0, NULL, &index}};
  return kern_runner_run_with(runner, inputs, outputs, options);
}
