/* A selecting kernel has no loops of its own. It packs as its paths do, and names one of them for each
 * call. */
#pragma once

#include "dwconv/select/measured.h"

/* Defines the kernel `name`. It accepts and packs a shape as the kernel `packer(shape)` does.
 * `declines_shape` may be NULL. */
#define SELECTOR(name, rank, type_bits, arithmetic, packer, declines_shape, select_path)                     \
  static bool name##_accepts(const kern_shape *shape) { return packer(shape)->accepts(shape); }              \
  static size_t name##_size(const kern_shape *shape) { return packer(shape)->packed_size(shape); }           \
  static void name##_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {          \
    packer(shape)->pack(shape, constants, packed);                                                           \
  }                                                                                                          \
  const kern_kernel name = {KERNEL(#name, DWCONV, rank),  .types = (type_bits),                              \
                            .flags = (arithmetic),        .accepts = name##_accepts,                         \
                            .packed_size = name##_size,   .pack = name##_pack,                               \
                            .declines = (declines_shape), .select_dwconv = (select_path)}
