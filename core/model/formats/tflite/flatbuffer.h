/* Reads FlatBuffers, and checks every offset. A read that leaves the file gives the default and marks the
 * file as damaged, so callers need to look only now and then. Nothing needs to be aligned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *bytes;
  size_t size;
  bool is_damaged;
  uint64_t wanted; /* the first bad place: past the end, or else one that holds a zero where none can be */
} flat_file;

/* An absent table has `at` 0 and no fields, and an absent vector has no elements. */
typedef struct {
  flat_file *file;
  uint64_t at;
} flat_table;

typedef struct {
  flat_file *file;
  uint64_t at;
  size_t count, element_size;
} flat_vector;

/* NULL unless all the bytes are in the file. */
const uint8_t *flat_bytes(flat_file *file, uint64_t at, uint64_t size);
/* `size` is 1, 2, 4 or 8. */
uint64_t flat_unsigned(flat_file *file, uint64_t at, size_t size);
int64_t flat_signed(flat_file *file, uint64_t at, size_t size);

flat_table flat_root(flat_file *file);

/* Fields are numbered in the order of the schema. Integers have `size` bytes, and are taken as signed. */
int64_t flat_integer(flat_table table, unsigned field, size_t size, int64_t fallback);
float flat_float(flat_table table, unsigned field);
flat_table flat_child(flat_table table, unsigned field);
/* A string is a vector of bytes, and tables take 4 bytes each. All the elements are in the file. */
flat_vector flat_list(flat_table table, unsigned field, size_t element_size);

/* `index` must be below the vector's count. */
int64_t flat_integer_at(flat_vector vector, size_t index);
float flat_float_at(flat_vector vector, size_t index);
flat_table flat_table_at(flat_vector vector, size_t index);
