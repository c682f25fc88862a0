/* Quantized convolutions of every shape, on 16-bit multiplies. */
USE(conv_q8, "conv/q8_pairs.c")
USE(conv_q8_rows, "conv/q8_pairs.c")
USE(conv_q8_patches, "conv/q8_pairs.c")
USE(dwconv_q8, "dwconv/q8/staged_pairs.c")
