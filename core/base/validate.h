/* Argument checks that several operators share. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

#include <kern/plugin.h>

/* Copies a caller's struct of any release into `known`, this release's. */
kern_status read_struct(const char *name, const void *given, void *known, size_t known_size);
kern_status check_range(const char *field, uint64_t value, uint64_t low, uint64_t high);
/* For an enum whose values count up from 0. `names` lists them, separated by ", ". */
kern_status check_enum(const char *prefix, const char *field, int value, const char *names);
const char *type_constant(kern_type type); /* such as "KERN_TYPE_S8" */
kern_status check_in_type(const char *prefix, const char *field, int32_t value, kern_type type);
kern_status check_weight_count(uint64_t per_channel, uint64_t channels);
/* Turns a stride of 0 into `channels`. */
kern_status resolve_pixel_stride(const char *field, size_t *stride, size_t channels);
kern_status resolve_clamp(bool clamp, float min, float max, kern_shape *shape);
/* Refuses a clamp whose bounds were both left at 0. */
kern_status check_bounds_given(const char *prefix, bool clamp, double min, double max);
