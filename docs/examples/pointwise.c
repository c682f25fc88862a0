/* One pixel from three channels to two, added onto a residual in place. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const float weights[2][3] = {{1, 1, 0}, {0, 0, 2}}, pixel[3] = {1, 2, 3};
  const kern_pointwise_desc desc = {
      .struct_size = sizeof desc, .input_channels = 3, .output_channels = 2, .weights = weights[0]};
  float y[2] = {10, 20};
  kern_pointwise *op = NULL;
  if (kern_pointwise_create(NULL, &desc, &op) || kern_pointwise_run(op, 1, pixel, /* residual */ y, y)) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%g %g\n", y[0], y[1]);
  kern_pointwise_destroy(op);
  return 0;
}
