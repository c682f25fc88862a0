#include "scalar/scalar.h"

#include <math.h>

typedef struct {
  float max, sum;
  int32_t byte_sum, count;
} totals;

/* The inputs along one axis that a window covers. */
static size_t clip(size_t start, size_t taps, size_t pad, size_t inputs, size_t *end) {
  *end = start + taps - pad < inputs ? start + taps - pad : inputs;
  return start > pad ? start - pad : 0;
}

static totals gather(const kern_dwconv_args *a, size_t y, size_t x, size_t c) {
  const kern_shape *s = a->shape;
  totals t = {.max = -INFINITY};
  size_t bottom = 0, right = 0;
  const size_t left = clip(x * s->stride_width, s->kernel_width, a->pad_left, a->input_width, &right);
  for (size_t row = clip(y * s->stride_height, s->kernel_height, a->pad_top, a->input_height, &bottom);
       row < bottom; row++)
    for (size_t column = left; column < right; column++, t.count++) {
      const size_t at = row * a->input_row_stride + column * a->input_pixel_stride + c;
      const int32_t byte = s->type == KERN_TYPE_F32 ? 0 : byte_at(a->input, at, s->type);
      const float value = s->type == KERN_TYPE_F32 ? ((const float *)a->input)[at] : (float)byte;
      t.max = value > t.max ? value : t.max;
      t.sum += value;
      t.byte_sum += byte;
    }
  return t;
}

static uint8_t result_q8(const kern_dwconv_args *a, totals t) {
  const kern_shape *s = a->shape;
  if (s->op == KERN_OPERATOR_MEAN)
    return requantize_one(t.byte_sum - t.count * s->input_zero_point,
                          ((const kern_constants *)a->constants)->scales, s);
  const int32_t half = t.byte_sum < 0 ? -(t.count / 2) : t.count / 2;
  const int32_t average = (t.byte_sum + half) / t.count; // NOLINT(clang-analyzer-core.DivideZero): never 0
  return (uint8_t)clamp_integer(s->op == KERN_OPERATOR_MAX_POOL ? (int32_t)t.max : average, s->output_min,
                                s->output_max);
}

static void pool(const kern_pool_args *args) {
  const kern_dwconv_args *a = &args->image;
  const kern_shape *s = a->shape;
  for (size_t y = 0; y < a->output_height; y++)
    for (size_t x = 0; x < a->output_width; x++)
      for (size_t c = 0; c < s->input_channels; c++) {
        const totals t = gather(a, y, x, c);
        const size_t at = y * a->output_row_stride + x * a->output_pixel_stride + c;
        if (s->type == KERN_TYPE_F32)
          ((float *)a->output)[at] =
              clamp_f32(s->op == KERN_OPERATOR_MAX_POOL ? t.max : t.sum / (float)t.count, s);
        else
          ((uint8_t *)a->output)[at] = result_q8(a, t);
      }
}

const kern_kernel scalar_max_pool = {sizeof(kern_kernel), "max_pool", KERN_OPERATOR_MAX_POOL,
                                     F32_TYPE | Q8_TYPES, .pool = pool};
const kern_kernel scalar_average_pool = {sizeof(kern_kernel), "average_pool", KERN_OPERATOR_AVERAGE_POOL,
                                         F32_TYPE | Q8_TYPES, .pool = pool};
const kern_kernel scalar_mean = {sizeof(kern_kernel), "mean", KERN_OPERATOR_MEAN, Q8_TYPES, .pool = pool};
