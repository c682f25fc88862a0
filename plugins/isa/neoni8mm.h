/* Adds matrix products of bytes to 64-bit Arm. */
PLUGIN("neoni8mm", KERN_FEATURE_NEON_DOT | KERN_FEATURE_I8MM)

USE(conv_q8_matrix, "conv/q8_matrix.c")
USE(conv_q8_matrix_in_place, "conv/q8_matrix.c")
USE(conv_q8_matrix_rows, "conv/q8_matrix.c")
USE(conv_q8_matrix_patches, "conv/q8_matrix.c")
USE(conv_q8_matrix_single, "conv/q8_matrix.c")
USE(conv_q8_matrix_pointers, "conv/q8_matrix.c")
USE(dynamic_conv_matrix, "conv/q8_matrix.c")
USE(product_q8_matrix, "conv/q8_matrix.c")
USE(product_bytes_matrix, "product/bytes_matrix.c")
