#include "settings.h"

#include <errno.h>
#include <fnmatch.h>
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

kern_context *open_context(const kern_context_options *options, const char *preferred_kernel) {
  kern_context_options chosen = *options;
  chosen.preferred_kernel = preferred_kernel;
  kern_context *ctx = NULL;
  require(kern_context_create(&chosen, &ctx));
  return ctx;
}

bool kernel_selected(const settings *s, const char *name) {
  return s->kernel == NULL || strcmp(s->kernel, "all") == 0 || fnmatch(s->kernel, name, 0) == 0;
}

int main(int argc, char **argv) {
  const settings s = settings_parse(argc, argv);
  const int status = strcmp(s.command, "info") == 0    ? command_info(&s)
                     : strcmp(s.command, "bench") == 0 ? command_bench(&s)
                     : strcmp(s.command, "check") == 0 ? command_check(&s)
                                                       : command_tune(&s);
  if (fflush(stdout) != 0 || ferror(stdout)) fatal("the output cannot be written: %s", strerror(errno));
  return status;
}
