/* FFT by Cooley and Tukey's method, in doubles. The inputs go into the scratch in the order of their indices'
 * reversed bits, and each pass then joins pairs of neighbouring transforms into one of twice the length. */
#include "scalar/scalar.h"

typedef struct {
  double real, imaginary;
} complex_value;

static void join_pairs(complex_value *z, size_t n, size_t half, const float *roots) {
  for (size_t first = 0; first < n; first += 2 * half)
    for (size_t k = 0; k < half; k++) {
      const float *root = roots + k * (n / half);
      const complex_value a = z[first + k], b = z[first + half + k],
                          turned = {b.real * root[0] - b.imaginary * root[1],
                                    b.real * root[1] + b.imaginary * root[0]};
      z[first + k] = (complex_value){a.real + turned.real, a.imaginary + turned.imaginary};
      z[first + half + k] = (complex_value){a.real - turned.real, a.imaginary - turned.imaginary};
    }
}

static void fft(const kern_call *call) {
  const kern_fft_args *args = (const kern_fft_args *)call;
  const size_t n = call->shape->length, parts = call->shape->is_complex ? 2 : 1;
  const size_t outputs = call->shape->is_complex ? n : n / 2 + 1;
  complex_value *z = call->scratch;
  for (size_t row = 0; row < args->rows; row++) {
    const float *x = args->input + row * n * parts;
    for (size_t j = 0; j < n; j++, x += parts) {
      size_t reversed = 0;
      for (size_t bit = 1; bit < n; bit *= 2) reversed = 2 * reversed + ((j & bit) != 0);
      z[reversed] = (complex_value){x[0], parts == 2 ? x[1] : 0};
    }
    for (size_t half = 1; half < n; half *= 2) join_pairs(z, n, half, args->roots);
    float *y = args->output + row * outputs * 2;
    for (size_t k = 0; k < outputs; k++) y[2 * k] = (float)z[k].real, y[2 * k + 1] = (float)z[k].imaginary;
  }
}

static size_t scratch_size(const kern_shape *shape) {
  return kern_extended(shape)->length * sizeof(complex_value);
}

const kern_kernel scalar_fft = {sizeof(kern_kernel),         "fft", KERN_OPERATOR_FFT, F32_TYPE, .run = fft,
                                .scratch_size = scratch_size};
