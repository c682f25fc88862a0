/* A 3x3 depthwise convolution with ReLU6, over a 2x2 image of one channel. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const float weights[9] = {0, 0, 0, 0, 2, 1, 0, 0, 0}, image[4] = {1, 2, 3, 4};
  const kern_dwconv_desc desc = {.struct_size = sizeof desc,
                                 .channels = 1,
                                 .kernel_height = 3,
                                 .kernel_width = 3,
                                 .padding = KERN_PADDING_SAME,
                                 .weights = weights,
                                 .clamp = true,
                                 .max = 6};
  float y[4];
  kern_dwconv *op = NULL;
  if (kern_dwconv_create(NULL, &desc, &op) || kern_dwconv_run(op, 1, 2, 2, image, y)) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
  kern_dwconv_destroy(op);
  return 0;
}
