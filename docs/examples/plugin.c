/* A complete plugin: one window kernel, for a shift of 15.
 *
 *     cc -O2 -shared -fPIC plugin.c -o libkern_example.so
 *     kern check libkern_example.so
 */
#include <kern/plugin.h>

/* The host offers each shape to the kernels in order of priority. What this one declines goes to the next. */
static bool accepts(const kern_shape *shape) { return shape->shift == 15; }

/* The host has checked the arguments, and may call this on many threads for different parts of the work. */
static void window_q15(const kern_window_args *args) {
  for (size_t row = 0; row < args->rows; row++) {
    const int16_t *input = args->input + row * args->hop;
    int16_t *output = args->output + row * args->length;
    for (size_t i = 0; i < args->length; i++) {
      /* Your chip's instructions go here. Only -32768 squared needs saturating. */
      const int32_t product = (input[i] * args->window[i]) >> 15;
      output[i] = (int16_t)(product > INT16_MAX ? INT16_MAX : product);
    }
  }
}

static const kern_kernel kernel = {
    .struct_size = sizeof(kern_kernel),
    .name = "window_q15", /* listed as example.window_q15 */
    .op = KERN_OPERATOR_WINDOW,
    .priority = KERN_LEVEL_CUSTOM, /* above the built-in kernels */
    .accepts = accepts,
    .window = window_q15,
};

/* The name, the level, the CPU features needed (such as KERN_FEATURE_AVX2; none here), and the kernels. */
KERN_DECLARE_PLUGIN("example", KERN_LEVEL_CUSTOM, 0, &kernel);
