/* `kern exec`: sets up the environment that switches programs to kern, and becomes the program. So the
 * program gets the signals and gives the exit status itself, and its children inherit the switch. */
#include "cli/commands.h"
#include "cli/contexts.h"
#include "cli/fail.h"
#include "cli/installation.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *path_of(const char *name) {
  char *path = installed_path("runtimes", name);
  if (access(path, R_OK) != 0) fatal("exec needs %s: %s", path, strerror(errno));
  if (strchr(path, ':')) fatal("exec cannot work from %s, since lists of paths are split at colons", path);
  return path;
}

static void set_variable(const char *name, const char *value) {
  if (setenv(name, value, true) != 0) fatal("cannot set %s: %s", name, strerror(errno));
}

/* The loader would load an auditing library twice if it stood there twice, as under a second `kern exec`. */
static void put_first(const char *variable, const char *name) {
  const char *others = getenv(variable);
  char *path = path_of(name), *list = NULL;
  if (others == NULL) others = "";
  const bool is_first = strcspn(others, ":") == strlen(path) && strncmp(others, path, strlen(path)) == 0;
  if (asprintf(&list, "%s%s%s", path, *others ? ":" : "", others) < 0) fatal("out of memory");
  if (!is_first) set_variable(variable, list);
  free(path);
  free(list);
}

/* The stand-ins print nothing unasked. A context for `scalar` looks at the plugins, but runs none of their
 * code. */
static void look_for_plugins(const settings *s) {
  const kern_context_options options = {sizeof options, .isa = "scalar",
                                        .plugin_path = s->context.plugin_path, .tuning_file = ""};
  kern_context *ctx = NULL;
  if (kern_context_create(&options, &ctx) == KERN_OK) warn_of_missing_plugins(ctx);
  kern_context_destroy(ctx);
}

int command_exec(const settings *s) {
  enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; /* as a shell has them */
  put_first("LD_AUDIT", "libkern_redirect.so");
  put_first("PYTHONPATH", "python");
  look_for_plugins(s);
  if (s->fast) set_variable("KERN_FAST", "1");
  if (s->is_verbose) set_variable("KERN_VERBOSE", "1");
  if (s->has_no_fallback) set_variable("KERN_FALLBACK", "0");
  if (s->context.isa) set_variable("KERN_ISA", s->context.isa);
  if (s->context.plugin_path) set_variable("KERN_PLUGIN_PATH", s->context.plugin_path);
  if (s->context.tuning_file) set_variable("KERN_TUNING", s->context.tuning_file);
  execvp(s->inputs[0], s->inputs);
  const int cause = errno;
  fprintf(stderr, "kern: cannot run %s: %s\n", s->inputs[0], strerror(cause));
  return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
