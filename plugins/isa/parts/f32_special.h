/* Float depthwise kernels for the common shapes besides 3x3. */
USE(dwconv_f32_row, "dwconv/select/f32_row.c")
USE(dwconv_f32_row_bands, "dwconv/f32/row.c")
USE(dwconv_f32_row_strips, "dwconv/f32/row.c")
USE(dwconv_f32_row_streamed, "dwconv/f32/row.c")
USE(dwconv_f32_flat, "dwconv/f32/flat.c")
USE(dwconv_f32_repeated, "dwconv/f32/repeated.c")
