#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local char last_error[ERROR_BYTES];

const char *kern_last_error(void) { return last_error; }

void set_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
}

kern_status failed_in(kern_status status, const char *format, ...) {
  if (status == KERN_OK) return status;
  char place[320], cause[ERROR_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);
  memcpy(cause, last_error, sizeof cause);
  return FAIL(status, "%s: %s", place, cause);
}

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
