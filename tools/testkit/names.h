/* The words for the library's enums, on the command line and in reports. */
#pragma once

#include <kern/kern.h>

static inline const char *type_name(kern_type type) {
  static const char *const names[] = {"f32", "s8", "u8", "i32", "i64", "bool", "f64"};
  return names[type];
}

static inline size_t size_of_type(kern_type type) {
  static const size_t sizes[] = {4, 1, 1, 4, 8, 1, 8};
  return sizes[type];
}

static inline const char *scheme_name(kern_requantize_scheme scheme) {
  static const char *const names[] = {"fp32", "precise", "q31", "gemmlowp", "tflite"};
  return names[scheme];
}
