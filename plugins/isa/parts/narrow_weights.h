/* Products of floats whose weights take integer instructions to widen. */
SHARED("product/f32_tiles.c")
USE(product_f32_halves, "product/f32_halves.c")
USE(product_f32_blocks, "product/f32_blocks.c")
