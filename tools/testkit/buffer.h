/* Memory for tools and tests, placed to expose stray accesses or to control alignment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

typedef enum {
  PLACE_ALIGNED,      /* at a cache line */
  PLACE_LIKE_MALLOC,  /* 16 bytes past one */
  PLACE_AFTER_GUARD,  /* the byte before it is unreadable */
  PLACE_BEFORE_GUARD, /* the byte after it is unreadable */
} placement;

typedef struct {
  void *data;
  size_t bytes;
  void *base;
  size_t mapped_bytes; /* 0 if it is on the heap */
} buffer;

/* These end the program with a message when memory is short. The memory is zeroed. */
buffer buffer_create(size_t bytes, placement place);
/* `rows` runs of `length` elements, `stride` apart (0: dense), with nothing after the last. */
buffer tensor_create(size_t rows, size_t length, size_t stride, size_t element_size, placement place);
FILE *checked_memory_stream(char *text, size_t capacity);
void *checked_calloc(size_t count, size_t size);

/* Moves it out of the caches. False where the CPU has no instruction for that. */
bool buffer_evict(const buffer *b);
void buffer_destroy(buffer *b);
