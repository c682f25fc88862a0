#include "runtimes/litert/objects.h"

#include <stdio.h>

__attribute__((format(printf, 2, 3))) static void report(reporter to, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  to.report(to.user_data, format, arguments);
  va_end(arguments);
}

TfLiteStatus reported(reporter to, kern_status status) {
  if (status == KERN_OK) return kTfLiteOk;
  if (to.report)
    report(to, "kern: %s", failure_text());
  else
    fprintf(stderr, "ERROR: kern: %s\n", failure_text());
  return status == KERN_ERROR_CANCELLED ? kTfLiteCancelled : kTfLiteError;
}
