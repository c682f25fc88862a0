/* Sums to bytes, as TensorFlow Lite rounds them. */
#include <kern/kern.h>
#include <stdio.h>

int main(void) {
  const kern_requantize_desc desc = {.struct_size = sizeof desc,
                                     .scheme = KERN_REQUANTIZE_TFLITE,
                                     .type = KERN_TYPE_U8,
                                     .scale = 0.01,
                                     .zero_point = 128};
  const int32_t sums[] = {-99999, -210, 0, 190, 99999};
  uint8_t y[5];
  kern_requantizer *op = NULL;
  if (kern_requantizer_create(NULL, &desc, &op) || kern_requantize(op, 5, sums, y)) {
    fprintf(stderr, "%s\n", kern_last_error());
    return 1;
  }
  printf("%d %d %d %d %d\n", y[0], y[1], y[2], y[3], y[4]);
  kern_requantizer_destroy(op);
  return 0;
}
