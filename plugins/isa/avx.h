/* Floats in 256 bits. */
PLUGIN("avx", KERN_FEATURE_AVX)

USE(rmax, "rmax/rmax.c")

#include "isa/parts/f32_general.h"
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")
