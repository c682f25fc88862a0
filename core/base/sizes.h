/* Arithmetic on sizes, checked where a caller's numbers could overflow it. */
#pragma once

#include "base/types.h"

enum { CACHE_LINE = 64 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }

static inline size_t round_up(size_t size, size_t multiple) { return divide_up(size, multiple) * multiple; }

/* The greatest. */
static inline size_t common_divisor(size_t a, size_t b) {
  while (b > 0) {
    const size_t rest = a % b;
    a = b, b = rest;
  }
  return a;
}

static inline size_t power_of_two_from(size_t least) {
  size_t power = 1;
  while (power < least) power *= 2;
  return power;
}

/* The bytes from the first to the last element of `count` runs of `length` that start `stride` apart. False
 * if no buffer can be that large. */
static inline bool span_bytes(size_t count, size_t stride, size_t length, size_t element, size_t *bytes) {
  return !__builtin_mul_overflow(count - 1, stride, bytes) &&
         !__builtin_add_overflow(*bytes, length, bytes) && !__builtin_mul_overflow(*bytes, element, bytes) &&
         *bytes <= PTRDIFF_MAX;
}

static inline bool overlaps(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return (uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes;
}
