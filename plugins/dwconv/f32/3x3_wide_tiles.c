/* f32 3x3 in register tiles whose bundle is two vectors of channels, for vectors that are shorter than a
 * cache line. */
#include "dwconv/f32/3x3_tile_products.h"
#include "dwconv/select/defaults.h"

#if SIMD_REGISTERS == 32
TILED_FUNCTIONS(wide, false, 2, 2, 4, 2, 3)
#elif SIMD_REGISTERS == 16
TILED_FUNCTIONS(wide, false, 2, 2, 3, 2, 2)
#else
TILED_FUNCTIONS(wide, false, 2, 1, 2, 1, 2)
#endif
F32_KERNEL(dwconv_f32_3x3_wide, RANK_TUNED + 1, wide, wide_view, .flags = SIMD_ARITHMETIC,
           .declines = declines_wide_tiles);
