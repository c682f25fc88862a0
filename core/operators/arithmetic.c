#include "operators/arithmetic.h"

#include "base/validate.h"
#include "operators/scales.h"

#include <math.h>

kern_status check_type(kern_type type) {
  return check_enum("", "type", (int)type, "KERN_TYPE_F32, KERN_TYPE_S8, KERN_TYPE_U8");
}

static kern_status describe_f32(const arithmetic_desc *d, kern_shape *shape) {
  if (d->requantize) return REFUSE("requantize is set; it must be NULL for type F32");
  if (d->input_zero_point)
    return REFUSE("input_zero_point is %d; it must be 0 for type F32", d->input_zero_point);
  if (d->weight_zero_point)
    return REFUSE("weight_zero_point is %d; it must be 0 for type F32", d->weight_zero_point);
  return resolve_clamp(d->clamp, d->min, d->max, shape);
}

static kern_status describe_quantized(const arithmetic_desc *d, kern_shape *shape, kern_scale **scales) {
  if (d->clamp) return REFUSE("clamp is set; it is for type F32 only, and requantize.clamp bounds S8 and U8");
  TRY(check_in_type("", "input_zero_point", d->input_zero_point, shape->type));
  TRY(check_in_type("", "weight_zero_point", d->weight_zero_point, shape->type));
  kern_requantize_desc r;
  TRY(read_struct("requantize", d->requantize, &r, sizeof r));
  if (r.type != shape->type)
    return REFUSE("requantize.type is %s; it must equal type, %s", type_constant(r.type),
                  type_constant(shape->type));
  if (r.scales && r.channels != shape->output_channels)
    return REFUSE("requantize.channels is %zu; it must equal the number of output channels, %zu", r.channels,
                  shape->output_channels);
  TRY(scales_check(&r, "requantize.", shape));
  shape->input_zero_point = d->input_zero_point;
  shape->weight_zero_point = d->weight_zero_point;
  *scales = scales_create(&r, shape);
  return *scales ? KERN_OK : KERN_ERROR_MEMORY;
}

kern_status arithmetic_describe(arithmetic_desc desc, kern_shape *shape, kern_scale **scales) {
  return shape->type == KERN_TYPE_F32 ? describe_f32(&desc, shape) : describe_quantized(&desc, shape, scales);
}

bool are_finite(const float *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!isfinite(values[i])) return false;
  return true;
}
