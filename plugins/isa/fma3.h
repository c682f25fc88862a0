/* Adds the fused multiply-add. */
PLUGIN("fma3", KERN_FEATURE_AVX | KERN_FEATURE_FMA3)

USE(rmax, "rmax/rmax.c")
USE(conv_f32_planar, "conv/f32_planar.c")

#include "isa/parts/f32_general.h"
#include "isa/parts/f32_special.h"
#ifdef KERN_ASSEMBLY
USE(dwconv_f32_3x3, "dwconv/select/f32_3x3_fma3.c")
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles_fma3.c")
USE(dwconv_f32_3x3_streamed, "dwconv/f32/3x3_tiles_fma3.c")
USE(dwconv_f32_3x3_strips, "dwconv/f32/3x3_strips_fma3.c")
USE(dwconv_f32_3x3_strips_buffered, "dwconv/f32/3x3_strips_fma3.c")
#else
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")
USE(dwconv_f32_3x3_wide, "dwconv/f32/3x3_wide_tiles.c")
#endif
