/* Quantized convolutions on dot products of bytes. */
USE(conv_q8_dot, "conv/q8_quads.c")
USE(conv_q8_dot_in_place, "conv/q8_quads.c")
USE(conv_q8_dot_rows, "conv/q8_quads.c")
USE(conv_q8_dot_patches, "conv/q8_quads.c")
USE(conv_q8_dot_single, "conv/q8_quads.c")
USE(conv_q8_dot_pointers, "conv/q8_quads.c")
USE(dynamic_conv_dot, "conv/q8_quads.c")
USE(dwconv_q8_dot, "dwconv/q8/stashed_quads.c")
