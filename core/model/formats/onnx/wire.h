/* Reads protocol buffers in place, a field at a time. Bytes that make no sense end their message and mark the
 * file as damaged, so callers need to look only now and then. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Or a string. An absent one has no bytes. */
typedef struct {
  const uint8_t *bytes;
  size_t size;
  bool *is_damaged;
} message;

typedef struct {
  message rest;
  int wire_type;
  uint64_t bits;    /* of a number */
  message contents; /* of anything else */
} cursor;

/* Goes on to the next field that has this number. False if there is none. */
bool next_field(cursor *c, uint32_t number);
#define FOR_EACH_FIELD(c, in, number)                                                                        \
  for (cursor c = {.rest = (in)}; next_field(&(c), number);) // NOLINT(bugprone-macro-parentheses)

size_t count_fields(message m, uint32_t number);
/* Where a field comes twice, the last counts. */
message child_of(message m, uint32_t number);
int64_t integer_field(message m, uint32_t number, int64_t fallback);

/* A repeated field of integers, or of floats of that size, packed or not. It stores the low `size` bytes of
 * up to `room` of them, and returns how many there are. */
size_t read_numbers(message m, uint32_t number, bool are_floats, void *values, size_t size, size_t room);

static inline message text_of(const char *text) {
  return (message){(const uint8_t *)text, strlen(text), NULL};
}
bool is_text(message m, const char *text);
int compare_texts(message a, message b);
