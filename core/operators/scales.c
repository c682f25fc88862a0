#include "operators/scales.h"

#include "base/memory.h"
#include "base/validate.h"

#include <string.h>

#define SCALE_LIMIT 65536.0

static bool is_valid_scale(double scale) { return scale >= 0 && scale < SCALE_LIMIT; }

static kern_status check_scale_values(const kern_requantize_desc *desc, const char *prefix) {
  if (desc->scales == NULL) {
    if (desc->channels > 1 && desc->scale == 0)
      return REFUSE("%sscales is NULL although %schannels is %zu; give one scale for each", prefix, prefix,
                    desc->channels);
    if (is_valid_scale(desc->scale)) return KERN_OK;
    return REFUSE("%sscale is %g; it must be at least 0 and below 65536", prefix, desc->scale);
  }
  if (desc->channels < 1 || desc->channels > KERN_MAX_CHANNELS)
    return REFUSE("%schannels is %zu; with scales it must be 1..%d", prefix, desc->channels,
                  KERN_MAX_CHANNELS);
  for (size_t c = 0; c < desc->channels; c++)
    if (!is_valid_scale(desc->scales[c]))
      return REFUSE("%sscales[%zu] is %g; it must be at least 0 and below 65536", prefix, c, desc->scales[c]);
  return KERN_OK;
}

kern_status scales_check(const kern_requantize_desc *desc, const char *prefix, kern_shape *shape) {
  TRY(check_enum(prefix, "scheme", (int)desc->scheme,
                 "KERN_REQUANTIZE_FP32, _PRECISE, _Q31, _GEMMLOWP, _TFLITE"));
  if (desc->type != KERN_TYPE_S8 && desc->type != KERN_TYPE_U8)
    return REFUSE("%stype is %d (%s); it must be KERN_TYPE_S8 or KERN_TYPE_U8", prefix, (int)desc->type,
                  type_constant(desc->type));
  TRY(check_scale_values(desc, prefix));
  TRY(check_in_type(prefix, "zero_point", desc->zero_point, desc->type));
  TRY(check_bounds_given(prefix, desc->clamp, desc->min, desc->max));
  const int32_t lowest = lowest_of(desc->type);
  shape->output_zero_point = desc->zero_point;
  shape->output_min = desc->clamp ? desc->min : lowest;
  shape->output_max = desc->clamp ? desc->max : lowest + UINT8_MAX;
  TRY(check_in_type(prefix, "min", shape->output_min, desc->type));
  TRY(check_in_type(prefix, "max", shape->output_max, desc->type));
  if (shape->output_min > shape->output_max)
    return REFUSE("%smin is %d; it must not exceed %smax, %d", prefix, desc->min, prefix, desc->max);
  shape->rounding = rounding_of(desc->scheme);
  return KERN_OK;
}

kern_scale to_fixed_point(double scale, kern_requantize_scheme scheme) {
  const float narrow = (float)scale;
  /* The scale is fraction * 2^exponent, with the fraction from 0.5 up to 1. Its top 31 bits are rounded, ties
   * up. */
  const double value = scheme == KERN_REQUANTIZE_TFLITE ? scale : narrow;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const uint64_t leading_one = UINT64_C(1) << 52;
  int exponent = (int)(bits >> 52 & 0x7FF) - 1022;
  uint64_t multiplier = (bits % leading_one + leading_one + (1 << 21)) >> 22;
  if (multiplier > INT32_MAX) {
    multiplier /= 2;
    exponent++;
  }
  /* Below 2^-32 every input rounds to zero. */
  if (exponent < -31) return (kern_scale){narrow, 0, 32};
  return (kern_scale){narrow, (int32_t)multiplier, (uint32_t)(31 - exponent)};
}

kern_scale *scales_create(const kern_requantize_desc *desc, kern_shape *shape) {
  kern_scale *scales = allocate(shape->output_channels, sizeof *scales, "the scales");
  for (size_t c = 0; scales && c < shape->output_channels; c++) {
    scales[c] = to_fixed_point(desc->scales ? desc->scales[c] : desc->scale, desc->scheme);
    shape->large_scales |= scales[c].shift < 32;
  }
  return scales;
}
