/* NumPy's .npy files. No library for C is packaged. */
#pragma once

#include <kern/model.h>
#include <stdio.h>

bool npy_has_magic(const void *bytes, size_t size);
/* 0 if the header is damaged. */
size_t npy_rank(const void *bytes, size_t size);
/* Fills a tensor from a file's bytes. The shapes must agree but for axes of size 1, unless the tensor is
 * flat. Floats of either width are quantized if the tensor is. On failure it explains why in `complaint`. */
bool npy_read(const void *bytes, size_t size, const kern_tensor_info *t, void *data, char *complaint,
              size_t capacity);
/* Sets `dims` to the file's shape, if the tensor's open axes allow that. The file may leave out first axes of
 * size 1. */
void npy_fit_open_axes(const void *bytes, size_t size, const kern_tensor_info *t, size_t *dims);
void npy_write(FILE *to, const kern_tensor_info *t, const void *data);

/* Stores a real value in a tensor's type and scale. */
void store_real(const kern_tensor_info *t, void *data, size_t index, double value);
