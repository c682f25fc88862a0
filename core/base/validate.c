#include "base/validate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_STRUCT_SIZE = 4096 };

kern_status read_struct(const char *name, const void *given, void *known, size_t known_size) {
  if (given == NULL) return REFUSE("%s is NULL; it must point to a descriptor", name);
  size_t size = 0;
  memcpy(&size, given, sizeof size);
  if (size < sizeof size || size > MAX_STRUCT_SIZE || size % sizeof(uint32_t) != 0)
    return REFUSE("%s.struct_size is %zu; it must be the sizeof of the struct, %zu in this release", name,
                  size, known_size);
  for (size_t i = known_size; i < size; i++)
    if (((const unsigned char *)given)[i] != 0)
      return FAIL(
          KERN_ERROR_UNSUPPORTED,
          "%s.struct_size is %zu and byte %zu is set; kern %s knows %zu bytes, and the rest must be zero",
          name, size, i, kern_version(), known_size);
  memset(known, 0, known_size);
  memcpy(known, given, min_size(size, known_size));
  return KERN_OK;
}

kern_status check_range(const char *field, uint64_t value, uint64_t low, uint64_t high) {
  if (value >= low && value <= high) return KERN_OK;
  return REFUSE("%s is %" PRIu64 "; it must be %" PRIu64 "..%" PRIu64, field, value, low, high);
}

kern_status check_enum(const char *prefix, const char *field, int value, const char *names) {
  int last = 0;
  for (const char *c = names; *c; c++) last += *c == ',';
  if (value >= 0 && value <= last) return KERN_OK;
  return REFUSE("%s%s is %d; it must be one of %s", prefix, field, value, names);
}

const char *type_constant(kern_type type) {
  static const char *const names[] = {"KERN_TYPE_F32", "KERN_TYPE_S8", "KERN_TYPE_U8"};
  return (unsigned)type < COUNT_OF(names) ? names[type] : "no kern_type";
}

kern_status check_in_type(const char *prefix, const char *field, int32_t value, kern_type type) {
  const int32_t low = lowest_of(type);
  if (value >= low && value <= low + UINT8_MAX) return KERN_OK;
  return REFUSE("%s%s is %d; it must be %d..%d for %s", prefix, field, value, low, low + UINT8_MAX,
                type == KERN_TYPE_S8 ? "S8" : "U8");
}

kern_status check_weight_count(uint64_t per_channel, uint64_t channels) {
  /* Packing rounds channels up to a vector; on 32-bit systems that size must not wrap. */
  const uint64_t packed_bound = (per_channel + 16) * (channels + 64) * 2 * sizeof(float);
  if (per_channel * channels <= KERN_MAX_WEIGHTS && packed_bound <= SIZE_MAX) return KERN_OK;
  return REFUSE("weights has %" PRIu64
                " elements; at most %d are allowed, and they must fit the address space",
                per_channel * channels, KERN_MAX_WEIGHTS);
}

kern_status resolve_pixel_stride(const char *field, size_t *stride, size_t channels) {
  if (*stride == 0) *stride = channels;
  return check_range(field, *stride, channels, PTRDIFF_MAX / sizeof(float));
}

kern_status check_bounds_given(const char *prefix, bool clamp, double min, double max) {
  if (!clamp || min != 0 || max != 0) return KERN_OK;
  return REFUSE("%sclamp is set, but %smin and %smax are both 0, so every output would be 0; set the bounds",
                prefix, prefix, prefix);
}

kern_status resolve_clamp(bool clamp, float min, float max, kern_shape *shape) {
  TRY(check_bounds_given("", clamp, min, max));
  shape->min = clamp ? min : -INFINITY;
  shape->max = clamp ? max : INFINITY;
  if (shape->min <= shape->max) return KERN_OK;
  return REFUSE("the clamp's min is %g and its max is %g; neither may be NaN, and min must not exceed max",
                (double)min, (double)max);
}
