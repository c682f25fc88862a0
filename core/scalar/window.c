#include "scalar/scalar.h"

enum { STEP = 4 };

INLINE int16_t window_one(int16_t sample, int16_t weight, uint32_t shift) {
  return (int16_t)clamp_integer((sample * weight) >> shift, INT16_MIN, INT16_MAX);
}

static void window(const kern_window_args *args) {
  const kern_window_args a = *args;
  for (size_t row = 0; row < a.rows; row++) {
    const int16_t *input = a.input + row * a.hop;
    int16_t *output = a.output + row * a.length;
    size_t i = 0;
    for (; i + STEP <= a.length; i += STEP)
      UNROLLED (j, STEP) output[i + j] = window_one(input[i + j], a.window[i + j], a.shift);
    for (; i < a.length; i++) output[i] = window_one(input[i], a.window[i], a.shift);
  }
}

const kern_kernel scalar_window = {sizeof(kern_kernel), "window", KERN_OPERATOR_WINDOW, .window = window};
