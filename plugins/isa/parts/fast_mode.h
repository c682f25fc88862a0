/* Floats that are rounded to 16-bit integers. NEON, and AVX-512 without its dot products, multiply those no
 * faster than floats. */
SHARED("product/int16_tiles.c")
USE(product_int16, "product/int16.c")
USE(attention_int16, "attention/int16.c")
