/* Quantized convolutions of every shape, on 16-bit multiplies. */
USE(conv_q8, "conv/q8_pairs.c")
USE(conv_q8_rows, "conv/q8_pairs.c")
USE(conv_q8_patches, "conv/q8_pairs.c")
USE(conv_q8_single, "conv/q8_pairs.c")
USE(dynamic_conv, "conv/q8_pairs.c")
USE(dwconv_q8, "dwconv/q8/stashed_pairs.c")
USE(winograd_q8_2x2, "winograd/q8.c")
USE(winograd_q8_4x4, "winograd/q8.c")
