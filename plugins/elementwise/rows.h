/* The loop of the elementwise kernels: for each row, one vector at a time. The last vector of a row may be
 * short. It cannot overlap the one before, since the output may be an input. */
#pragma once

#include "kernel.h"
#include "simd/simd.h"

/* Stores an expression of the vectors `a` and `b`, which hold any element. Without `has_b`, b is a. */
#define FOR_EACH_VECTOR(args, element_size, has_b, ...)                                                      \
  do {                                                                                                       \
    const kern_elementwise_args all = *(args); /* a copy, which stores cannot alias */                       \
    const size_t bytes = all.length * (element_size), rest = bytes % SIMD_BYTES;                             \
    for (size_t row = 0; row < all.rows; row++) {                                                            \
      const char *from_a = (const char *)all.a + row * all.a_stride * (element_size);                        \
      const char *from_b = (has_b) ? (const char *)all.b + row * all.b_stride * (element_size) : from_a;     \
      char *to = (char *)all.output + row * all.output_stride * (element_size);                              \
      size_t at = 0;                                                                                         \
      for (; at < bytes - rest; at += SIMD_BYTES) ONE_VECTOR(SIMD_BYTES, __VA_ARGS__);                       \
      if (rest) ONE_VECTOR(rest, __VA_ARGS__);                                                               \
    }                                                                                                        \
  } while (0)

#define ONE_VECTOR(size, ...)                                                                                \
  do {                                                                                                       \
    const vf32 a = load_first(from_a + at, size), b = load_first(from_b + at, size);                         \
    (void)b;                                                                                                 \
    store_first(to + at, size, (vf32)(__VA_ARGS__));                                                         \
  } while (0)

#define ELEMENTWISE_KERNEL(name, id, type_bits, ...)                                                         \
  const kern_kernel name = {KERNEL(#name, id, RANK_GENERAL), .types = (type_bits),                           \
                            .elementwise = name##_run, __VA_ARGS__}
