/* Adds widening loads and a signed multiply. */
PLUGIN("sse41", KERN_FEATURE_SSE41)

USE(requantize, "requantize/requantize.c")

USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")
