#include "scalar/scalar.h"

static void rotate(const kern_call *call) {
  const kern_rotary_args *r = (const kern_rotary_args *)call;
  for (size_t row = 0; row < r->rows; row++) {
    const float *x = r->input + row * r->input_stride, *cosines = r->cosines + row * r->cosine_stride,
                *sines = r->sines + row * r->sine_stride;
    float *y = r->output + row * r->output_stride;
    for (size_t pair = 0; pair < r->rotated / 2; pair++) {
      const size_t a = r->is_interleaved ? 2 * pair : pair, b = a + (r->is_interleaved ? 1 : r->rotated / 2);
      y[a] = multiply_add(x[a] * cosines[a], -x[b], sines[a]);
      y[b] = multiply_add(x[b] * cosines[b], x[a], sines[b]);
    }
    for (size_t i = r->rotated; i < r->length; i++) y[i] = x[i];
  }
}

const kern_kernel scalar_rotary = {sizeof(kern_kernel), "rotary", KERN_OPERATOR_ROTARY, F32_TYPE,
                                   .run = rotate};
