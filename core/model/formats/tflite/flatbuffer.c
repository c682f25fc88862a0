#include "model/formats/tflite/flatbuffer.h"

#include "base/halves.h"

const uint8_t *flat_bytes(flat_file *file, uint64_t at, uint64_t size) {
  if (at <= file->size && size <= file->size - at) return file->bytes + at;
  if (!file->is_damaged) file->wanted = at + size;
  file->is_damaged = true;
  return NULL;
}

/* Compilers make one load of this. */
static inline uint64_t four_bytes(const uint8_t *b) {
  return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

uint64_t flat_unsigned(flat_file *file, uint64_t at, size_t size) {
  const uint8_t *b = flat_bytes(file, at, size);
  if (b == NULL) return 0;
  if (size >= 4) return four_bytes(b) | (size == 8 ? four_bytes(b + 4) << 32 : 0);
  return b[0] | (size == 2 ? (uint32_t)b[1] << 8 : 0);
}

int64_t flat_signed(flat_file *file, uint64_t at, size_t size) {
  const uint64_t sign = UINT64_C(1) << (8 * size - 1);
  return (int64_t)((flat_unsigned(file, at, size) ^ sign) - sign);
}

/* Neither an offset nor a vtable's size can be 0. */
static uint64_t read_nonzero(flat_file *file, uint64_t at, size_t size) {
  const uint64_t value = flat_unsigned(file, at, size);
  if (value == 0 && !file->is_damaged) file->wanted = at;
  file->is_damaged |= value == 0;
  return value;
}

static uint64_t follow(flat_file *file, uint64_t at) { return at + read_nonzero(file, at, 4); }

/* A table starts with the distance back to its vtable. That holds its own size, the table's, and then each
 * field's place in the table. 0 for an absent field. */
static uint64_t find_field(flat_table t, unsigned field) {
  if (t.at == 0) return 0;
  const uint64_t vtable = t.at - (uint64_t)flat_signed(t.file, t.at, 4), entry = 4 + 2 * (uint64_t)field;
  if (entry + 2 > read_nonzero(t.file, vtable, 2)) return 0;
  const uint64_t offset = flat_unsigned(t.file, vtable + entry, 2);
  return offset ? t.at + offset : 0;
}

flat_table flat_root(flat_file *file) { return (flat_table){file, follow(file, 0)}; }

int64_t flat_integer(flat_table table, unsigned field, size_t size, int64_t fallback) {
  const uint64_t at = find_field(table, field);
  return at ? flat_signed(table.file, at, size) : fallback;
}

float flat_float(flat_table table, unsigned field) {
  return float_of_bits((uint32_t)flat_integer(table, field, 4, 0));
}

flat_table flat_child(flat_table table, unsigned field) {
  const uint64_t at = find_field(table, field);
  return (flat_table){table.file, at ? follow(table.file, at) : 0};
}

flat_vector flat_list(flat_table table, unsigned field, size_t element_size) {
  const uint64_t at = flat_child(table, field).at, count = at ? flat_unsigned(table.file, at, 4) : 0;
  if (at == 0 || flat_bytes(table.file, at + 4, count * element_size) == NULL)
    return (flat_vector){table.file, 0, 0, element_size};
  return (flat_vector){table.file, at + 4, (size_t)count, element_size};
}

int64_t flat_integer_at(flat_vector v, size_t index) {
  return flat_signed(v.file, v.at + index * v.element_size, v.element_size);
}
float flat_float_at(flat_vector v, size_t index) {
  return float_of_bits((uint32_t)flat_integer_at(v, index));
}
flat_table flat_table_at(flat_vector v, size_t index) {
  return (flat_table){v.file, follow(v.file, v.at + 4 * index)};
}
