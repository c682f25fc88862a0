/* The format is read from its end: the root's value, its type and its width. A type's low two bits give the
 * width of what the value points to, and every offset counts backwards. Before a map's values stand the
 * offset of its keys, their width and their count, and after them the values' types. */
#include "model/formats/tflite/flexbuffer.h"

#include <string.h>

enum { SIGNED = 1, UNSIGNED, REAL, FAR_SIGNED = 6, FAR_UNSIGNED, FAR_REAL, MAP, TRUTH = 26 };
enum { MOST_KEYS = 256 };

static bool is_width(uint64_t bytes) { return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8; }
static uint64_t follow(flat_file *file, uint64_t at, size_t width) {
  return at - flat_unsigned(file, at, width);
}

static double number_at(flat_file *file, uint64_t at, size_t width, uint64_t packed_type, double fallback) {
  uint64_t type = packed_type >> 2;
  if (type >= FAR_SIGNED && type <= FAR_REAL) {
    at = follow(file, at, width);
    width = (size_t)1 << (packed_type & 3);
    type -= FAR_SIGNED - SIGNED;
  }
  const uint64_t bits = flat_unsigned(file, at, width);
  if (type == SIGNED) return (double)flat_signed(file, at, width);
  if (type == UNSIGNED || type == TRUTH) return (double)bits;
  if (type != REAL || width < sizeof(float)) return fallback;
  const union {
    uint64_t bits;
    float narrow; /* models need a little-endian CPU */
    double wide;
  } real = {bits};
  return width == sizeof(float) ? real.narrow : real.wide;
}

double flex_number(flat_vector bytes, const char *key, double fallback) {
  flat_file map = {.bytes = bytes.file->bytes + bytes.at, .size = bytes.count}, *file = &map;
  const uint64_t end = map.size, root_width = flat_unsigned(file, end - 1, 1),
                 type = flat_unsigned(file, end - 2, 1);
  if (!is_width(root_width) || type >> 2 != MAP) return fallback;
  const size_t width = (size_t)1 << (type & 3);
  const uint64_t values = follow(file, end - 2 - root_width, (size_t)root_width),
                 keys = follow(file, values - 3 * width, width),
                 key_width = flat_unsigned(file, values - 2 * width, width),
                 count = flat_unsigned(file, values - width, width);
  for (uint64_t i = 0; is_width(key_width) && count <= MOST_KEYS && i < count; i++) {
    const uint64_t at = follow(file, keys + i * key_width, (size_t)key_width);
    if (at >= end || end - at <= strlen(key) || memcmp(map.bytes + at, key, strlen(key) + 1) != 0) continue;
    const double number = number_at(file, values + i * width, width,
                                    flat_unsigned(file, values + count * width + i, 1), fallback);
    return map.is_damaged ? fallback : number;
  }
  return fallback;
}
