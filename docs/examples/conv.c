/* A 2x2 convolution from one channel to two, in int8: the sum of each window, and half of it. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const int8_t weights[2][2][2] = {{{1, 1}, {1, 1}}, {{1, 1}, {1, 1}}}, image[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const double scales[2] = {1, 0.5};
  const kern_requantize_desc requantize = {
      .struct_size = sizeof requantize, .type = KERN_TYPE_S8, .scales = scales, .channels = 2};
  const kern_conv_desc desc = {.struct_size = sizeof desc,
                               .type = KERN_TYPE_S8,
                               .input_channels = 1,
                               .output_channels = 2,
                               .kernel_height = 2,
                               .kernel_width = 2,
                               .weights = weights,
                               .requantize = &requantize};
  int8_t y[2][2];
  kern_conv *op = NULL;
  if (kern_conv_create(NULL, &desc, &op) || kern_conv_run(op, 1, 2, 3, image, /* residual */ NULL, y)) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%d %d / %d %d\n", y[0][0], y[0][1], y[1][0], y[1][1]);
  kern_conv_destroy(op);
  return 0;
}
