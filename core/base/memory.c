#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Touching pages for the first time is most of what loading a large model costs. Asking for many at once
 * saves a fault for each, and a piece is small enough to be still in the cache when it is zeroed. The request
 * is only advice. Huge pages would be slower still on some virtual machines. */
static void *zeroed(char *memory, size_t bytes) {
  enum { PIECE = 128 << 10, POPULATE_WRITE = 23 /* since Linux 5.14 */ };
  char *at = memory;
  for (; bytes >= PIECE; at += PIECE, bytes -= PIECE) {
    const size_t into_page = (uintptr_t)at % (size_t)sysconf(_SC_PAGESIZE);
    madvise(at - into_page, PIECE + into_page, POPULATE_WRITE);
    memset(at, 0, PIECE);
  }
  memset(at, 0, bytes);
  return memory;
}

void *allocate(size_t count, size_t size, const char *purpose) {
  void *memory = NULL;
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
      posix_memalign(&memory, 64, bytes ? bytes : 1) != 0) {
    set_error("out of memory: %s needs %.0f bytes", purpose, (double)count * (double)size);
    return NULL;
  }
  return zeroed(memory, bytes);
}

void discard_pages(const void *start, size_t bytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)start % page;
  if (bytes >= before + page) madvise((char *)start + before, (bytes - before) / page * page, MADV_DONTNEED);
}
