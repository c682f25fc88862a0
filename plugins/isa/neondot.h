/* Adds dot products of bytes. */
PLUGIN("neondot", KERN_FEATURE_NEON_DOT)

USE(dwconv_q8_dot, "dwconv/q8/staged_quads.c")
USE(dwconv_q8_dot_3x3, "dwconv/q8/3x3_quads.c")

USE(conv_q8_dot, "conv/q8_quads.c")
