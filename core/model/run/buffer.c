/* Touching a page for the first time costs as much as several passes over it. realloc keeps the pages that
 * a large buffer has, so shapes that creep up pay only for what they add. */
#include "model/run/buffer.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

/* It grows by a quarter or more, so that it seldom moves. The pages past its size stay untouched. */
static kern_status grow_allocation(growing_buffer *b, size_t size) {
  const size_t capacity = max_size(size, b->capacity + b->capacity / 4),
               old_offset = b->bytes ? (size_t)(b->bytes - b->allocation) : 0;
  char *allocation =
      capacity <= PTRDIFF_MAX - ALIGNMENT ? realloc(b->allocation, capacity + ALIGNMENT) : NULL;
  if (allocation == NULL)
    return FAIL(KERN_ERROR_MEMORY, "out of memory: a runner's tensors need %zu bytes", size);
  const size_t offset = -(uintptr_t)allocation % ALIGNMENT;
  if (offset != old_offset) memmove(allocation + offset, allocation + old_offset, b->size);
  *b = (growing_buffer){allocation + offset, b->size, allocation, capacity};
  return KERN_OK;
}

kern_status grow_buffer_unless(growing_buffer *b, size_t size, const atomic_bool *is_cancelled) {
  enum { PIECE_BYTES = 4 << 20 };
  if (b->bytes && size <= b->size) return KERN_OK;
  if (b->bytes == NULL || size > b->capacity) TRY(grow_allocation(b, size));
  while (b->size < size) {
    if (is_cancelled && *is_cancelled) return FAIL(KERN_ERROR_CANCELLED, "the run was cancelled");
    const size_t piece = min_size(size - b->size, PIECE_BYTES);
    populate_pages(b->bytes + b->size, piece);
    b->size += piece;
  }
  return KERN_OK;
}

kern_status fill_buffer(growing_buffer *b, const void *contents, size_t bytes) {
  TRY(grow_buffer(b, bytes));
  if (bytes) memmove(b->bytes, contents, bytes);
  return KERN_OK;
}

void release_buffer(growing_buffer *b) { free(b->allocation); }
