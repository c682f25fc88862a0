#include "model/graph/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 64 }; /* starts with the address of the block before */

kern_status arena_charge(arena *a, uint64_t bytes) {
  if (bytes > a->left)
    return REFUSE("the model's constants and plan need more memory than the limit: 64 times the file's size, "
                  "plus 64 MiB");
  a->left -= bytes;
  return KERN_OK;
}

kern_status arena_allocate(arena *a, size_t count, size_t size, void *result) {
  const uint64_t bytes = (uint64_t)count * size + HEADER_BYTES;
  TRY(arena_charge(a, bytes));
  char *block = allocate(1, bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX, "the model");
  if (block == NULL) return KERN_ERROR_MEMORY;
  memcpy(block, &a->newest, sizeof a->newest);
  a->newest = block;
  block += HEADER_BYTES;
  memcpy(result, &block, sizeof block);
  return KERN_OK;
}

kern_status arena_copy(arena *a, const void *contents, size_t bytes, void *result) {
  void *copy = NULL;
  TRY(arena_allocate(a, 1, bytes, (void *)&copy));
  if (bytes) memcpy(copy, contents, bytes);
  memcpy(result, (const void *)&copy, sizeof copy);
  return KERN_OK;
}

kern_status arena_append(arena *a, void *array_pointer, size_t *count, size_t size) {
  enum { FIRST_CAPACITY = 8 };
  const bool is_full = *count == 0 || (*count >= FIRST_CAPACITY && (*count & (*count - 1)) == 0);
  if (is_full) {
    const void *old = NULL;
    void *grown = NULL;
    memcpy((void *)&old, array_pointer, sizeof old);
    TRY(arena_allocate(a, *count ? 2 * *count : FIRST_CAPACITY, size, (void *)&grown));
    if (*count) memcpy(grown, old, *count * size);
    memcpy(array_pointer, (const void *)&grown, sizeof grown);
  }
  ++*count;
  return KERN_OK;
}

kern_status arena_print(arena *a, const char **text, const char *format, ...) {
  enum { ROOM = 128 };
  char *made = NULL;
  TRY(ARENA_NEW(a, made, ROOM));
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(made, ROOM, format, arguments);
  va_end(arguments);
  *text = made;
  return KERN_OK;
}

void arena_release(arena *a) {
  while (a->newest) {
    void *block = a->newest;
    memcpy(&a->newest, block, sizeof a->newest);
    free(block);
  }
}
