/* Arm, 32-bit and 64-bit. On 64-bit Arm it has the fused multiply-add, and stands in for neonfma. */
PLUGIN("neon", KERN_FEATURE_NEON)

USE(rmax, "rmax/rmax.c")
USE(window, "window/window.c")
USE(window_shift12, "window/window.c")
USE(window_shift15, "window/window.c")
USE(requantize, "requantize/requantize.c")
USE(conv_f32, "conv/f32.c")
USE(pointwise, "conv/f32.c")

USE(dwconv_f32, "dwconv/f32/staged.c")
USE(dwconv_f32_row, "dwconv/select/f32_row.c")
USE(dwconv_f32_row_bands, "dwconv/f32/row.c")
USE(dwconv_f32_row_strips, "dwconv/f32/row.c")
USE(dwconv_f32_row_streamed, "dwconv/f32/row.c")
USE(dwconv_f32_flat, "dwconv/f32/flat.c")
USE(dwconv_f32_repeated, "dwconv/f32/repeated.c")
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")
USE(dwconv_f32_3x3_wide, "dwconv/f32/3x3_tiles.c")
ALIAS("dwconv_f32_3x3", dwconv_f32_3x3_tiles)
ALIAS("dwconv_f32_3x3_narrow", dwconv_f32_3x3_tiles)
#ifdef __aarch64__
USE(dwconv_f32_3x3_in_order, "dwconv/f32/3x3_tiles_in_order.c")
#endif

USE(dwconv_q8, "dwconv/q8/staged_pairs.c")
USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")
USE(dwconv_q8_row, "dwconv/q8/row.c")
USE(dwconv_q8_repeated, "dwconv/q8/repeated.c")
USE(dwconv_q8_flat, "dwconv/q8/flat.c")

USE(conv_q8, "conv/q8_pairs.c")
USE(lookup, "elementwise/lookup.c")
#include "isa/small_operators.h"
