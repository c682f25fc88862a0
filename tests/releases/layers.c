/* A program of release 1.0.0, to be compiled with that release's header. It runs some depthwise layers, and
 * prints a digest of every output that it gets. */
#include <kern/kern.h>
#include <stdio.h>

enum { SIDE = 13, MOST = 1 << 17 };
static float input[MOST], weights[MOST], output[MOST];

static void print_digest(const kern_dwconv_desc *desc, size_t layer) {
  kern_dwconv *op = NULL;
  size_t height = 0, width = 0;
  if (kern_dwconv_create(NULL, desc, &op) != KERN_OK) return;
  if (kern_dwconv_run(op, 1, SIDE, SIDE, input, output) == KERN_OK &&
      kern_dwconv_output_size(op, SIDE, SIDE, &height, &width) == KERN_OK) {
    uint64_t digest = 0;
    for (size_t i = 0;
         i < height * width * desc->channels * (desc->type == KERN_TYPE_F32 ? sizeof(float) : 1); i++)
      digest = digest * 1000003 + ((const uint8_t *)output)[i];
    printf("%zu %llx\n", layer, (unsigned long long)digest);
  }
  kern_dwconv_destroy(op);
}

int main(void) {
  static const size_t channels[] = {1, 4, 8, 12, 16, 24, 33, 64, 512};
  static const uint32_t taps[][2] = {{3, 3}, {5, 5}, {7, 7}, {1, 4}, {4, 2}, {9, 9}};
  for (uint32_t i = 0; i < MOST; i++) {
    input[i] = (float)(i * 7919 % 1009) / 503 - 1;
    weights[i] = (float)(i * 104729 % 997) / 499 - 1;
  }
  for (size_t layer = 0; layer < (size_t)9 * 6 * 2 * 3; layer++) {
    const kern_type type = (kern_type)(layer / 108);
    const kern_requantize_desc requantize = {sizeof requantize, (kern_requantize_scheme)(layer % 5), type,
                                             0.002, .zero_point = 3};
    const uint32_t stride = 1 + (uint32_t)(layer / 54 % 2);
    print_digest(&(kern_dwconv_desc){sizeof(kern_dwconv_desc), type, channels[layer % 9], 1,
                                     taps[layer / 9 % 6][0], taps[layer / 9 % 6][1], stride, stride,
                                     .padding = KERN_PADDING_SAME, .weights = weights,
                                     .weight_zero_point = type == KERN_TYPE_U8 ? 128 : 0,
                                     .requantize = type == KERN_TYPE_F32 ? NULL : &requantize},
                 layer);
  }
  return 0;
}
