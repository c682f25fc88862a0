#include "scalar/scalar.h"

#include <math.h>

static float blend(float first, float second, float fraction) {
  return multiply_add(first, second - first, fraction);
}

static float weighted_sum(float first, float second, float fraction) {
  const float part = first * (1 - fraction);
  return fraction == 0 ? first : fraction == 1 ? second : multiply_add(part, second, fraction);
}

static float value_at(const void *row, size_t index, kern_type type) {
  return type == KERN_TYPE_F32 ? ((const float *)row)[index] : (float)byte_at(row, index, type);
}

static void resize(const kern_resize_args *a) {
  const size_t channels = a->shape->input_channels;
  const kern_type type = a->shape->type;
  for (size_t x = 0; x < a->pixels; x++)
    for (size_t c = 0; c < channels; c++) {
      const size_t first = a->columns[x].first * channels + c, second = a->columns[x].second * channels + c;
      const float across = a->columns[x].fraction;
      const float corners[] = {value_at(a->first_row, first, type), value_at(a->first_row, second, type),
                               value_at(a->second_row, first, type), value_at(a->second_row, second, type)};
      float y =
          blend(blend(corners[0], corners[1], across), blend(corners[2], corners[3], across), a->fraction);
      if (!isfinite(y))
        y = weighted_sum(weighted_sum(corners[0], corners[1], across),
                         weighted_sum(corners[2], corners[3], across), a->fraction);
      if (type == KERN_TYPE_F32)
        ((float *)a->output)[x * channels + c] = y;
      else
        ((uint8_t *)a->output)[x * channels + c] = (uint8_t)round_to_even(y);
    }
}

const kern_kernel scalar_resize = {sizeof(kern_kernel), "resize", KERN_OPERATOR_RESIZE, F32_TYPE | Q8_TYPES,
                                   .resize = resize};
