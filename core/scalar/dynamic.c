#include "scalar/scalar.h"

#include <float.h>
#include <math.h>
#include <string.h>

static kern_row_scale quantize_row(const float *x, size_t length, int8_t *y) {
  float low = 0, high = 0;
  for (size_t i = 0; i < length; i++) {
    if (!isfinite(x[i])) {
      memset(y, 0, length);
      return (kern_row_scale){NAN, 0};
    }
    low = x[i] < low ? x[i] : low;
    high = x[i] > high ? x[i] : high;
  }
  const float span = high - low, step = span > FLT_MAX ? high / 255 - low / 255 : span / 255;
  const float scale = step > FLT_MIN ? step : FLT_MIN;
  const int32_t zero_point = INT8_MIN - round_to_even(low / scale);
  for (size_t i = 0; i < length; i++)
    y[i] = (int8_t)clamp_integer(round_to_even(x[i] / scale) + zero_point, INT8_MIN, INT8_MAX);
  return (kern_row_scale){scale, zero_point};
}

static void dynamic_quantize(const kern_call *call) {
  const kern_dynamic_quantize_args *a = (const kern_dynamic_quantize_args *)call;
  for (size_t row = 0; row < a->rows; row++)
    a->scales[row] = quantize_row(a->input + row * a->length, a->length, a->output + row * a->length);
}

const kern_kernel scalar_dynamic_quantize = {sizeof(kern_kernel), "dynamic_quantize",
                                             KERN_OPERATOR_DYNAMIC_QUANTIZE, F32_TYPE,
                                             .run = dynamic_quantize};
