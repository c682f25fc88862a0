/* Adds the fused multiply-add. */
PLUGIN("fma3", KERN_FEATURE_AVX | KERN_FEATURE_FMA3)

USE(rmax, "rmax/rmax.c")
USE(conv_f32, "conv/f32.c")
USE(conv_f32_planar, "conv/f32_planar.c")
USE(pointwise, "conv/f32.c")

USE(dwconv_f32, "dwconv/f32/staged.c")
USE(dwconv_f32_row, "dwconv/select/f32_row.c")
USE(dwconv_f32_row_bands, "dwconv/f32/row.c")
USE(dwconv_f32_row_strips, "dwconv/f32/row.c")
USE(dwconv_f32_row_streamed, "dwconv/f32/row.c")
USE(dwconv_f32_flat, "dwconv/f32/flat.c")
USE(dwconv_f32_repeated, "dwconv/f32/repeated.c")
USE(dwconv_f32_permuted, "dwconv/f32/permuted.c")
#ifdef KERN_ASSEMBLY
USE(dwconv_f32_3x3, "dwconv/select/f32_3x3_fma3.c")
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles_fma3.c")
USE(dwconv_f32_3x3_streamed, "dwconv/f32/3x3_tiles_fma3.c")
USE(dwconv_f32_3x3_strips, "dwconv/f32/3x3_strips_fma3.c")
ALIAS("dwconv_f32_3x3_lean", dwconv_f32_3x3_tiles)
ALIAS("dwconv_f32_3x3_narrow", dwconv_f32_3x3_tiles)
ALIAS("dwconv_f32_3x3_wide", dwconv_f32_3x3_tiles)
#else
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")
USE(dwconv_f32_3x3_wide, "dwconv/f32/3x3_tiles.c")
ALIAS("dwconv_f32_3x3", dwconv_f32_3x3_tiles)
ALIAS("dwconv_f32_3x3_narrow", dwconv_f32_3x3_tiles)
#endif
