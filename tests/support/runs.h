/* Runs of the two fixtures that need a runner. tests/runtimes/runner_models.py says what they compute. */
#pragma once

#include "support/models.h"

#define OPEN_MODEL MODEL_FIXTURE_FOLDER "/open-f32"
#define STREAM_MODEL MODEL_FIXTURE_FOLDER "/stream-f32"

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
