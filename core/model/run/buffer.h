/* Memory for a runner's tensors, which only grows. */
#pragma once

#include <kern/kern.h>

#include <stdatomic.h>

typedef struct {
  char *bytes; /* aligned to a cache line */
  size_t size;
  char *allocation;
  size_t capacity;
} growing_buffer;

/* It keeps its contents even if it fails, and what is new has none. The flag may be NULL. */
kern_status grow_buffer_unless(growing_buffer *b, size_t size, const atomic_bool *is_cancelled);
static inline kern_status grow_buffer(growing_buffer *b, size_t size) {
  return grow_buffer_unless(b, size, NULL);
}
/* The contents may lie in the buffer itself. */
kern_status fill_buffer(growing_buffer *b, const void *contents, size_t bytes);
void release_buffer(growing_buffer *b);

static inline bool lies_in(const growing_buffer *b, const void *data) {
  return (uintptr_t)data - (uintptr_t)b->bytes < b->size;
}
