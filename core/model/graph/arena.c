#include "model/graph/arena.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer cannot see the objects within a block, so it is told of them. */
#ifdef __has_feature
#  if __has_feature(address_sanitizer)
#    define IS_SANITIZED
#  endif
#endif
#if defined(IS_SANITIZED) || defined(__SANITIZE_ADDRESS__)
#  include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 1 };
#else
#  define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#  define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

/* The header of a block. */
typedef struct block {
  struct block *next;
  size_t bytes;
} block;

/* Blocks start small, since most arenas stay so. The largest are still ones that malloc recycles, and does
 * not map anew. */
enum {
  ALIGNMENT = 64,
  HEADER_BYTES = ALIGNMENT,
  FIRST_BLOCK_BYTES = 4 << 10,
  LARGEST_BLOCK_BYTES = 64 << 10
};

kern_status arena_charge(arena *a, uint64_t bytes) {
  a->is_exhausted |= bytes > a->left;
  if (bytes > a->left)
    return REFUSE(
        "the model's constants and plan need more memory than the limit, which goes by the file's size");
  a->left -= bytes;
  return KERN_OK;
}

static char *contents_of(block *b) { return (char *)b + HEADER_BYTES; }

static void release_spare_blocks(arena *a) {
  for (block *b = a->spare; b; b = a->spare) {
    a->spare = b->next;
    discard_pages(contents_of(b), b->bytes);
    free(b);
  }
}

/* Zeroed, or NULL. If none is large enough, all are released. */
static block *take_spare_block(arena *lender, uint64_t bytes) {
  for (block **link = &lender->spare, *b = *link; b; link = &b->next, b = *link) {
    if (b->bytes < bytes) continue;
    *link = b->next;
    ASAN_UNPOISON_MEMORY_REGION(contents_of(b), (size_t)bytes);
    memset(contents_of(b), 0, (size_t)bytes);
    return b;
  }
  release_spare_blocks(lender);
  return NULL;
}

/* Returns where its contents start, or NULL. */
static char *add_block(arena *a, uint64_t bytes) {
  block *b = a->lender && bytes > LARGEST_BLOCK_BYTES ? take_spare_block(a->lender, bytes) : NULL;
  if (b == NULL) {
    b = allocate(1, bytes < SIZE_MAX - HEADER_BYTES ? HEADER_BYTES + (size_t)bytes : SIZE_MAX, "the model");
    if (b == NULL) return NULL;
    b->bytes = (size_t)bytes;
  }
  b->next = a->newest;
  a->newest = b;
  a->size += (size_t)bytes;
  ASAN_POISON_MEMORY_REGION(contents_of(b), b->bytes);
  return contents_of(b);
}

/* A large object gets a block of its own, so that the rest of the current one is not lost. */
static char *take_bytes(arena *a, uint64_t bytes) {
  if (bytes > a->room) {
    const size_t block_bytes =
        a->block_bytes ? min_size(2 * a->block_bytes, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
    if (bytes > block_bytes / 4) return add_block(a, bytes);
    char *contents = add_block(a, block_bytes);
    if (contents == NULL) return NULL;
    a->unused = contents, a->room = a->block_bytes = block_bytes;
  }
  a->unused += bytes, a->room -= (size_t)bytes;
  return a->unused - bytes;
}

kern_status arena_allocate(arena *a, size_t count, size_t size, void *result) {
  /* An empty object still gets an address of its own. */
  const uint64_t bytes = (uint64_t)count * size,
                 taken = ((bytes ? bytes + GAP_BYTES - 1 : 0) | (ALIGNMENT - 1)) + 1;
  TRY(arena_charge(a, taken));
  char *object = take_bytes(a, taken);
  if (object == NULL) return KERN_ERROR_MEMORY;
  ASAN_UNPOISON_MEMORY_REGION(object, (size_t)bytes);
  memcpy(result, (const void *)&object, sizeof object);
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
  for (block *b = a->newest; b; b = a->newest) {
    a->newest = b->next;
    if (a->lender && b->bytes > LARGEST_BLOCK_BYTES)
      b->next = a->lender->spare, a->lender->spare = b;
    else
      free(b);
  }
  release_spare_blocks(a);
  *a = (arena){.left = a->left};
}
