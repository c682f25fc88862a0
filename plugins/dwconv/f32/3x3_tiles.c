/* f32 3x3 in register tiles. A bundle is one vector of channels. */
#include "dwconv/f32/3x3_tile_products.h"

/* The last four numbers are a tile's rows and columns at stride 1, and then at stride 2. */
#if SIMD_REGISTERS == 32
TILED_FUNCTIONS(narrow, false, 1, 3, 4, 2, 4)
#elif SIMD_REGISTERS == 16
TILED_FUNCTIONS(narrow, false, 1, 2, 4, 2, 4)
#else
TILED_FUNCTIONS(narrow, false, 1, 1, 3, 1, 3)
#endif
F32_KERNEL(dwconv_f32_3x3_tiles, RANK_TUNED, narrow, narrow_view, .flags = SIMD_ARITHMETIC);

#if SIMD_BYTES == 64
/* These tiles are one pixel wide, since memory is fastest when it is read in order. */
TILED_FUNCTIONS(streamed, true, 1, 3, 1, 2, 1)
F32_KERNEL(dwconv_f32_3x3_streamed, RANK_PATH, streamed, streamed_view, .flags = SIMD_ARITHMETIC);
#endif
