/* Dot products of bytes in 256 bits, for Intel's CPUs without AVX-512. */
PLUGIN("avxvnni", KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3 | KERN_FEATURE_F16C | KERN_FEATURE_AVXVNNI)

#include "isa/parts/fast_mode.h"
#include "isa/parts/q8_dot.h"
USE(product_bytes_varying, "product/bytes_varying.c")
USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")
USE(dwconv_q8_dot_3x3, "dwconv/q8/3x3_quads.c")
USE(dwconv_q8_row, "dwconv/q8/row.c")
USE(dwconv_q8_repeated, "dwconv/q8/repeated.c")
