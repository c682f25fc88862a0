#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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
