/* The kernels that plugins choose from. Each file here is compiled once for every plugin that lists it. */
#pragma once

#include <kern/plugin.h>

extern const kern_kernel rmax, window, window_shift12, window_shift15, requantize, pointwise;
extern const kern_kernel dwconv_f32, dwconv_f32_flat, dwconv_f32_row, dwconv_f32_3x3, dwconv_f32_3x3_narrow,
    dwconv_f32_3x3_wide, dwconv_f32_3x3_in_order, dwconv_f32_3x3_lean, dwconv_f32_3x3_strips,
    dwconv_f32_3x3_streamed, dwconv_f32_3x3_columns;
extern const kern_kernel dwconv_q8, dwconv_q8_flat, dwconv_q8_3x3, dwconv_q8_3x3_lean, dwconv_q8_row,
    dwconv_q8_dot, dwconv_q8_dot_3x3, dwconv_q8_stacked;

/* Within a level, the narrower a kernel's shapes, the higher it ranks. */
enum { RANK_GENERAL = 0, RANK_ALTERNATIVE = 10, RANK_TUNED = 20, RANK_SPECIAL = 30 };

#define KERNEL(label, operator, rank)                                                                        \
  .struct_size = sizeof(kern_kernel), .name = (label), .op = KERN_OPERATOR_##operator,                       \
  .priority = PLUGIN_LEVEL +(rank)

/* Ends a plugin's list with kernels that not every build has. */
#ifdef KERN_ASSEMBLY
#  define AND_IN_ASSEMBLY(...) , __VA_ARGS__
#else
#  define AND_IN_ASSEMBLY(...)
#endif

/* For structs that assembly reads. */
#define LIES_AT(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)
