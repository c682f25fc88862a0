#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE = 128 << 10 };

/* The request is only advice. Huge pages would be slower still on some virtual machines. */
void populate_pages(void *start, size_t bytes) {
  enum { POPULATE_WRITE = 23 /* since Linux 5.14 */ };
  const size_t into_page = bytes >= PIECE ? (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE) : 0;
  if (bytes >= PIECE) madvise((char *)start - into_page, bytes + into_page, POPULATE_WRITE);
}

/* Touching pages for the first time is most of what loading a large model costs. A piece is small enough to
 * be still in the cache when it is zeroed. */
static void *zeroed(char *memory, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE) {
    populate_pages(memory + done, min_size(bytes - done, PIECE));
    memset(memory + done, 0, min_size(bytes - done, PIECE));
  }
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
