/* Any architecture, on the compiler's vector extensions. */
#ifdef __i386__
PLUGIN("vector", KERN_FEATURE_SSE2)
#else
PLUGIN("vector", 0)
#endif

USE(rmax, "rmax/rmax.c")
USE(window, "window/window.c")
USE(requantize, "requantize/requantize.c")

#include "isa/parts/f32_general.h"
USE(dwconv_f32_3x3_tiles, "dwconv/f32/3x3_tiles.c")

#include "isa/parts/narrow_weights.h"
#include "isa/parts/q8_general.h"
#include "isa/parts/widened_bytes.h"

#include "isa/parts/small_operators.h"
