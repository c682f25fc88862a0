/* Floats that are rounded to 16-bit integers. On NEON those multiply no faster than floats do. */
SHARED("product/int16_tiles.c")
USE(product_int16, "product/int16.c")
