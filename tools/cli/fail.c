#include "cli/fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void complain(const char *format, va_list arguments, const char *ending) {
  fflush(stdout);
  fputs("kern: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs(ending, stderr);
}

void usage_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  complain(format, arguments, " (see kern --help)\n");
  va_end(arguments);
  exit(EXIT_USAGE);
}

void fatal(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  complain(format, arguments, "\n");
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void require(kern_status status) {
  if (status != KERN_OK) fatal("%s", kern_last_error());
}

void finish(int status) {
  if (fflush(stdout) != 0 || ferror(stdout)) fatal("the output cannot be written: %s", strerror(errno));
  exit(status);
}
