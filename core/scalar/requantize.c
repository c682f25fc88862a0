#include "scalar/scalar.h"

enum { STEP = 4 };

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

const kern_kernel scalar_requantize = {sizeof(kern_kernel), "requantize", KERN_OPERATOR_REQUANTIZE, Q8_TYPES,
                                       .requantize = requantize};
