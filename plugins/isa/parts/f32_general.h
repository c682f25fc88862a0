/* Float convolutions of every shape. */
USE(conv_f32, "conv/f32.c")
USE(conv_f32_in_place, "conv/f32.c")
USE(conv_f32_rows, "conv/f32.c")
USE(conv_f32_patches, "conv/f32.c")
USE(conv_f32_pointers, "conv/f32.c")
USE(pointwise, "conv/f32.c")
USE(dwconv_f32, "dwconv/f32/staged.c")
