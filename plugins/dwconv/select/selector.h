/* A selecting kernel has no loops of its own. It packs as its paths do, and names one of them for
 * each call. */
#pragma once

#include "dwconv/select/measured.h"

/* Defines the kernel `name`. It accepts and packs a shape as the kernel `packer(shape)` does.
 * `declines_shape` may be NULL. Its own `dwconv` is for hosts before plugin ABI 1.2, which do not ask for a
 * path. */
#define SELECTOR(name, rank, type_bits, arithmetic, packer, declines_shape, select_path)                     \
  static bool name##_accepts(const kern_shape *shape) { return packer(shape)->accepts(shape); }              \
  static size_t name##_size(const kern_shape *shape) { return packer(shape)->packed_size(shape); }           \
  static void name##_pack(const kern_shape *shape, const kern_constants *constants, void *packed) {          \
    packer(shape)->pack(shape, constants, packed);                                                           \
  }                                                                                                          \
  static void name##_run(const kern_dwconv_args *args) {                                                     \
    select_path(args, this_machine(), false).kernel->dwconv(args);                                           \
  }                                                                                                          \
  const kern_kernel name = {                                                                                 \
      KERNEL(#name, DWCONV, rank), .types = (type_bits),         .flags = (arithmetic),                      \
      .accepts = name##_accepts,   .packed_size = name##_size,   .pack = name##_pack,                        \
      .dwconv = name##_run,        .declines = (declines_shape), .select_dwconv = (select_path)}

#define F32_TYPE KERN_TYPE_BIT(KERN_TYPE_F32)
