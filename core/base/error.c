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

/* Touching pages for the first time is most of what loading a large model costs, and asking for all at once
 * saves a fault for each. It is only advice. Huge pages would be slower still on some virtual machines. */
static void touch_pages(char *memory, size_t bytes) {
  enum { WORTH_A_CALL = 128 << 10, POPULATE_WRITE = 23 /* since Linux 5.14 */ };
  if (bytes < WORTH_A_CALL) return;
  const size_t into_page = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
  madvise(memory - into_page, bytes + into_page, POPULATE_WRITE);
}

void *allocate(size_t count, size_t size, const char *purpose) {
  void *memory = NULL;
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
      posix_memalign(&memory, 64, bytes ? bytes : 1) != 0) {
    set_error("out of memory: %s needs %.0f bytes", purpose, (double)count * (double)size);
    return NULL;
  }
  touch_pages(memory, bytes);
  return memset(memory, 0, bytes);
}
