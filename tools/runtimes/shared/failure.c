#include "runtimes/shared/failure.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char text[FAILURE_BYTES];

const char *failure_text(void) { return text; }

void set_failure(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
}
