/* Products of bytes with any zero points, on 16-bit multiplies. Their tiles are large, so sse2 and avx512
 * leave them to the plugins below. */
SHARED("product/int16_tiles.c")
USE(product_bytes, "product/bytes_pairs.c")
USE(product_bytes_varying, "product/bytes_varying.c")
