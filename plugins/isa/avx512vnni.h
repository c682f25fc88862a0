/* Adds dot products of bytes. */
PLUGIN("avx512vnni", KERN_FEATURE_AVX512F | KERN_FEATURE_AVX512BW | KERN_FEATURE_AVX512DQ |
                         KERN_FEATURE_AVX512VL | KERN_FEATURE_AVX512VNNI)

USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")
USE(dwconv_q8_row, "dwconv/q8/row.c")
USE(dwconv_q8_flat, "dwconv/q8/flat.c")
USE(dwconv_q8_picked, "dwconv/q8/picked_vnni.c")
USE(dwconv_q8_repeated, "dwconv/q8/repeated.c")
#include "isa/parts/fast_mode.h"
#include "isa/parts/q8_dot.h"
USE(product_bytes_varying, "product/bytes_varying.c")
USE(dwconv_q8_quads, "dwconv/select/q8_vnni.c")
USE(dwconv_q8_quads_3x3, "dwconv/q8/3x3_vnni.c")
USE(dwconv_q8_quads_3x3_streamed, "dwconv/q8/3x3_vnni.c")
HALF_WIDTH("dwconv/q8/3x3_vnni.c")
USE(dwconv_q8_quads_3x3_narrow, "dwconv/q8/3x3_narrow_vnni.c")
USE(dwconv_q8_quads_5x5, "dwconv/q8/5x5_vnni.c")
USE(dwconv_q8_quads_5x5_streamed, "dwconv/q8/5x5_vnni.c")
HALF_WIDTH("dwconv/q8/5x5_vnni.c")
USE(dwconv_q8_quads_tall, "dwconv/q8/tall_vnni.c")
USE(dwconv_q8_quads_tall_streamed, "dwconv/q8/tall_vnni.c")
HALF_WIDTH("dwconv/q8/tall_vnni.c")
USE(dwconv_q8_quads_spaced, "dwconv/q8/spaced_vnni.c")
HALF_WIDTH("dwconv/q8/spaced_vnni.c")

USE(conv_q8_dot_narrow, "conv/q8_quads.c")
USE(conv_q8_dot_narrow_in_place, "conv/q8_quads.c")
USE(conv_q8_dot_narrow_rows, "conv/q8_quads.c")
USE(conv_q8_dot_narrow_patches, "conv/q8_quads.c")
USE(conv_q8_dot_narrow_single, "conv/q8_quads.c")
USE(conv_q8_dot_narrow_pointers, "conv/q8_quads.c")
USE(product_q8_dot_narrow, "conv/q8_quads.c")
HALF_WIDTH("conv/q8_quads.c")
