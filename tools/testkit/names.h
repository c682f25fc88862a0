/* The words for the library's enums, on the command line and in reports. */
#pragma once

#include <kern/kern.h>

static inline const char *type_name(kern_type type) {
  return type == KERN_TYPE_F32 ? "f32" : type == KERN_TYPE_S8 ? "s8" : "u8";
}

static inline const char *scheme_name(kern_requantize_scheme scheme) {
  static const char *const names[] = {"fp32", "precise", "q31", "gemmlowp", "tflite"};
  return names[scheme];
}
