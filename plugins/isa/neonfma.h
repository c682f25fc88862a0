/* Adds the fused multiply-add to 32-bit Arm. */
PLUGIN("neonfma", KERN_FEATURE_NEON_FMA)

USE(conv_f32_planar, "conv/f32_planar.c")

#include "isa/parts/f32_general.h"
#include "isa/parts/f32_special.h"
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")
USE(dwconv_f32_3x3_wide, "dwconv/f32/3x3_wide_tiles.c")
USE(dwconv_f32_3x3_in_order, "dwconv/f32/3x3_tiles_in_order.c")
USE(product_f32_halves, "product/f32_halves.c")
