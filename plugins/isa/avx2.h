/* Integers in 256 bits. */
PLUGIN("avx2", KERN_FEATURE_AVX2 | KERN_FEATURE_FMA3 | KERN_FEATURE_F16C)

USE(window, "window/window.c")
USE(window_shift12, "window/window.c")
USE(window_shift15, "window/window.c")
USE(requantize, "requantize/requantize.c")

#include "isa/parts/fast_mode.h"
#include "isa/parts/narrow_weights.h"
#include "isa/parts/q8_general.h"
#include "isa/parts/widened_bytes.h"
USE(dynamic_conv_7_bit, "conv/q8_7_bit.c")
USE(product_bytes_small, "product/bytes_small.c")
USE(product_int8_blocks, "product/int8_blocks.c")
USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")
USE(dwconv_q8_row, "dwconv/q8/row.c")
USE(dwconv_q8_repeated, "dwconv/q8/repeated.c")
USE(dwconv_q8_spaced, "dwconv/q8/spaced_pairs.c")
USE(dwconv_q8_flat, "dwconv/q8/flat.c")
#ifdef KERN_ASSEMBLY
USE(dwconv_q8_3x3_asm, "dwconv/select/q8_3x3_avx2.c")
USE(dwconv_q8_3x3_asm_warm, "dwconv/q8/3x3_pairs_avx2.c")
USE(dwconv_q8_3x3_asm_streamed, "dwconv/q8/3x3_pairs_avx2.c")
#endif

USE(lookup, "elementwise/lookup.c")
USE(unary_slopes, "elementwise/slopes.c")
USE(transpose, "transpose/transpose.c")
USE(unary_halves, "elementwise/halves.c")
#include "isa/parts/small_operators.h"
