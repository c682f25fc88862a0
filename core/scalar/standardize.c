#include "scalar/scalar.h"

#include <math.h>

static void standardize(const kern_call *call) {
  const kern_standardize_args *a = (const kern_standardize_args *)call;
  for (size_t row = 0; row < a->rows; row++) {
    const float *x = a->input + row * a->length;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < a->length; i++) sum += x[i];
    const double mean = call->shape->base.op == KERN_OPERATOR_RMS_NORM ? 0 : sum / (double)a->length;
    for (size_t i = 0; i < a->length; i++) squares += (x[i] - mean) * (x[i] - mean);
    const double factor = 1 / sqrt(squares / (double)a->length + a->epsilon);
    for (size_t i = 0; i < a->length; i++)
      a->output[row * a->length + i] = (float)((x[i] - mean) * factor * a->scales[i] + a->shifts[i]);
  }
}

const kern_kernel scalar_standardize = {sizeof(kern_kernel), "standardize", KERN_OPERATOR_STANDARDIZE,
                                        F32_TYPE, .run = standardize};
const kern_kernel scalar_rms_norm = {sizeof(kern_kernel), "rms_norm", KERN_OPERATOR_RMS_NORM, F32_TYPE,
                                     .run = standardize};
