/* Every x86-64 CPU. */
PLUGIN("sse2", KERN_FEATURE_SSE2)

USE(rmax, "rmax/rmax.c")
USE(window, "window/window.c")
USE(window_shift15, "window/window.c")
USE(requantize, "requantize/requantize.c")

#include "isa/parts/f32_general.h"
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")

#include "isa/parts/q8_general.h"
USE(dwconv_q8_3x3, "dwconv/q8/3x3_pairs.c")

USE(transpose, "transpose/transpose.c")
#include "isa/parts/small_operators.h"
