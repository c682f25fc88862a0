#include "scalar.h"

#include <math.h>

enum { STEP = 4 };

static float rmax(size_t n, const float *x) {
  float max[STEP] = {x[0], x[0], x[0], x[0]};
  bool any_nan = false;
  size_t i = 0;
  for (; i + STEP <= n; i += STEP) {
    UNROLLED (j, STEP) max[j] = max[j] > x[i + j] ? max[j] : x[i + j];
    any_nan |= isunordered(x[i], x[i + 1]) || isunordered(x[i + 2], x[i + 3]);
  }
  for (; i < n; i++) {
    max[0] = max[0] > x[i] ? max[0] : x[i];
    any_nan |= isnan(x[i]) != 0;
  }
  UNROLLED (j, STEP) max[0] = max[0] > max[j] ? max[0] : max[j];
  return any_nan ? NAN : max[0];
}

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

static void requantize(const kern_requantize_args *args) {
  const kern_shape shape = *args->shape;
  const kern_scale *scales = ((const kern_constants *)args->constants)->scales;
  const int32_t *input = args->input;
  uint8_t *output = args->output;
  const size_t scale_step = shape.output_channels > 1, run = scale_step ? shape.output_channels : args->n;
  for (size_t done = 0; done < args->n; done += run, input += run, output += run) {
    size_t i = 0;
    for (; i + STEP <= run; i += STEP)
      UNROLLED (j, STEP) output[i + j] = requantize_one(input[i + j], &scales[(i + j) * scale_step], &shape);
    for (; i < run; i++) output[i] = requantize_one(input[i], &scales[i * scale_step], &shape);
  }
}

const kern_kernel scalar_rmax = {sizeof(kern_kernel), "rmax", KERN_OPERATOR_RMAX, .rmax = rmax};
const kern_kernel scalar_window = {sizeof(kern_kernel), "window", KERN_OPERATOR_WINDOW, .window = window};
const kern_kernel scalar_requantize = {sizeof(kern_kernel), "requantize", KERN_OPERATOR_REQUANTIZE,
                                       KERN_TYPE_BIT(KERN_TYPE_S8) | KERN_TYPE_BIT(KERN_TYPE_U8),
                                       .requantize = requantize};
