#include "support/allocator.h"

#include <errno.h>
#include <kern/kern.h>
#include <malloc.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void real_free(void *memory) __asm__("__libc_free");

atomic_long attempts, failing_attempt, live_bytes;
atomic_size_t largest_request;

static bool may_allocate(void) {
  if (++attempts != failing_attempt) return true;
  errno = ENOMEM;
  return false;
}

static void *counted(void *memory) {
  live_bytes += (long)malloc_usable_size(memory);
  return memory;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
KERN_API void *malloc(size_t size) { return may_allocate() ? counted(real_malloc(size)) : NULL; }
KERN_API void *calloc(size_t count, size_t size) {
  return may_allocate() ? counted(real_calloc(count, size)) : NULL;
}

KERN_API void *realloc(void *old, size_t size) {
  if (!may_allocate()) return NULL;
  live_bytes -= (long)malloc_usable_size(old);
  return counted(real_realloc(old, size));
}

KERN_API int posix_memalign(void **memory, size_t alignment, size_t size) {
  if (!may_allocate()) return ENOMEM;
  if (size > largest_request) largest_request = size;
  *memory = counted(real_memalign(alignment, size));
  return 0;
}

KERN_API void free(void *memory) {
  live_bytes -= (long)malloc_usable_size(memory);
  real_free(memory);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
