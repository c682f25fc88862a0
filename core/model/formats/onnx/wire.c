#include "model/formats/onnx/wire.h"

#include <pb_decode.h>
#include <string.h>

static bool read_value(pb_istream_t *stream, cursor *c) {
  uint32_t narrow = 0;
  c->bits = 0;
  c->contents = (message){.is_damaged = c->rest.is_damaged};
  if (c->wire_type == PB_WT_VARINT) return pb_decode_varint(stream, &c->bits);
  if (c->wire_type == PB_WT_64BIT) return pb_decode_fixed64(stream, &c->bits);
  if (c->wire_type == PB_WT_32BIT) return pb_decode_fixed32(stream, &narrow) && (c->bits = narrow, true);
  if (c->wire_type != PB_WT_STRING || !pb_decode_varint32(stream, &narrow)) return false;
  c->contents.bytes = c->rest.bytes + (c->rest.size - stream->bytes_left);
  c->contents.size = narrow;
  return pb_read(stream, NULL, narrow);
}

bool next_field(cursor *c, uint32_t number) {
  while (c->rest.size > 0) {
    pb_istream_t stream = pb_istream_from_buffer(c->rest.bytes, c->rest.size);
    pb_wire_type_t wire_type = PB_WT_VARINT;
    uint32_t found = 0;
    bool is_at_end = false;
    const bool has_tag = pb_decode_tag(&stream, &wire_type, &found, &is_at_end) && found != 0;
    c->wire_type = (int)wire_type;
    if (!has_tag || !read_value(&stream, c)) return *c->rest.is_damaged = true, false;
    c->rest.bytes += c->rest.size - stream.bytes_left;
    c->rest.size = stream.bytes_left;
    if (found == number) return true;
  }
  return false;
}

size_t count_fields(message m, uint32_t number) {
  size_t count = 0;
  FOR_EACH_FIELD (c, m, number) count++;
  return count;
}

message child_of(message m, uint32_t number) {
  message child = {.is_damaged = m.is_damaged};
  FOR_EACH_FIELD (c, m, number) child = c.contents;
  return child;
}

int64_t integer_field(message m, uint32_t number, int64_t fallback) {
  FOR_EACH_FIELD (c, m, number) fallback = (int64_t)c.bits;
  return fallback;
}

/* Models need a little-endian CPU, so the low bytes come first. */
size_t read_numbers(message m, uint32_t number, bool are_floats, void *values, size_t size, size_t room) {
  size_t count = 0;
  FOR_EACH_FIELD (c, m, number) {
    const size_t floats = c.contents.size / size;
    if (c.wire_type != PB_WT_STRING) {
      if (count++ < room) memcpy((char *)values + (count - 1) * size, &c.bits, size);
    } else if (are_floats) {
      if (floats > 0 && count + floats <= room)
        memcpy((char *)values + count * size, c.contents.bytes, floats * size);
      count += floats;
    } else {
      for (pb_istream_t packed = pb_istream_from_buffer(c.contents.bytes, c.contents.size);
           packed.bytes_left > 0;) {
        if (!pb_decode_varint(&packed, &c.bits)) return *m.is_damaged = true, count;
        if (count++ < room) memcpy((char *)values + (count - 1) * size, &c.bits, size);
      }
    }
  }
  return count;
}

int compare_texts(message a, message b) {
  if (a.size != b.size) return a.size < b.size ? -1 : 1;
  return a.size ? memcmp(a.bytes, b.bytes, a.size) : 0;
}

bool is_text(message m, const char *text) { return compare_texts(m, text_of(text)) == 0; }
