#include "cli/contexts.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void warn_of_missing_plugins(kern_context *ctx) {
  static bool has_warned;
  if (kern_context_warning(ctx) && !has_warned) fprintf(stderr, "kern: %s\n", kern_context_warning(ctx));
  has_warned = true;
}

kern_context *open_context(const kern_context_options *options, const char *preferred_kernel) {
  kern_context_options chosen = *options;
  chosen.preferred_kernel = preferred_kernel;
  kern_context *ctx = NULL;
  require(kern_context_create(&chosen, &ctx));
  warn_of_missing_plugins(ctx);
  return ctx;
}

bool kernel_selected(const settings *s, const kern_kernel_info *kernel) {
  if ((kernel->flags & KERN_KERNEL_ALIAS) && (s->kernel == NULL || strcmp(s->kernel, "all") == 0))
    return false;
  return s->kernel == NULL || strcmp(s->kernel, "all") == 0 || fnmatch(s->kernel, kernel->name, 0) == 0;
}

void warn_of_absent_plugin_folders(const settings *s) {
  const char *rest = s->context.plugin_path ? s->context.plugin_path : getenv("KERN_PLUGIN_PATH");
  for (; rest && *rest; rest += *rest == ':') {
    char entry[PATH_MAX];
    const size_t length = strcspn(rest, ":");
    snprintf(entry, sizeof entry, "%.*s", (int)length, rest);
    if (length > 0 && access(entry, R_OK) != 0)
      fprintf(stderr, "kern: the plugin path's \"%s\" is ignored: %s\n", entry, strerror(errno));
    rest += length;
  }
}
