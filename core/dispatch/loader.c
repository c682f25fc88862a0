#include "dispatch/loader.h"

#include "base/error.h"
#include "dispatch/plugin_entry.h"
#include "machine/cpu.h"
#include "machine/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SPELLING_ROOM = 2 * 64 + 2 };

/* dlopen returns a library that is loaded under the same name, even if that name now leads to another file.
 * So a name is made absolute, and one that is taken gets the file's number spelled into it as "/." and "//".
 * dlopen then looks at the file itself, and shares a loaded library only if it is that very file. */
static bool name_for_dlopen(const char *path, const struct stat *file, char name[PATH_MAX + SPELLING_ROOM]) {
  char folder[PATH_MAX];
  const char *base = strrchr(path, '/');
  snprintf(folder, sizeof folder, "%.*s/", (int)(base - path), path);
  if (realpath(folder, name) == NULL) return false;
  size_t end = strlen(name);
  if (end + strlen(base) >= PATH_MAX) return false;
  memcpy(name + end, base, strlen(base) + 1);
  void *loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (loaded == NULL) return true;
  dlclose(loaded);
  for (uint64_t bits = file->st_ino; bits; bits >>= 1) {
    name[end++] = '/';
    name[end++] = bits & 1 ? '.' : '/';
  }
  memcpy(name + end, base, strlen(base) + 1);
  return true;
}

/* A shortage is an error: skipping the plugin would leave the context on a lower ISA for good. */
static kern_status open_library(plugin *p) {
  char name[PATH_MAX + SPELLING_ROOM];
  struct stat file = {0};
  errno = 0;
  const bool is_found = stat(p->path, &file) == 0 && name_for_dlopen(p->path, &file, name);
  if (is_found && !is_shortage(errno)) p->library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (p->library) return KERN_OK;
  const int cause = errno;
  if (is_shortage(cause) || !has_headroom((size_t)file.st_size))
    return FAIL(KERN_ERROR_MEMORY, "out of memory or file descriptors for loading %.256s", p->path);
  plugin_skip(p, KERN_ERROR_PLUGIN, "it cannot be loaded: %s", is_found ? dlerror() : strerror(cause));
  return KERN_OK;
}

static void adopt_entry(plugin *p, const operator_info *operators) {
  const kern_plugin *exported = dlsym(p->library, "kern_plugin_entry");
  const kern_plugin entry = exported ? plugin_in_this_layout(exported) : (kern_plugin){0};
  char problem[128];
  if (entry.struct_size < offsetof(kern_plugin, alias_count))
    plugin_skip(p, KERN_ERROR_PLUGIN, "it exports no whole kern_plugin_entry");
  else if (entry.probe && !entry.probe())
    plugin_skip(p, KERN_ERROR_UNSUPPORTED, "its probe rejects this CPU");
  else if (!plugin_entry_check(&entry, operators, problem, sizeof problem))
    plugin_skip(p, KERN_ERROR_PLUGIN, "%s", problem);
  else
    p->entry = entry;
  if (p->entry.attach) p->entry.attach(&cpu_describe()->machine);
  if (is_in_use(p)) return;
  dlclose(p->library);
  p->library = NULL;
}

static kern_status load(plugin *p, const plugin *all, const operator_info *operators) {
  for (const plugin *other = all; other; other = other->next)
    if (is_in_use(other) && strcmp(other->name, p->name) == 0) {
      plugin_skip(p, KERN_ERROR_PLUGIN, "a duplicate name: %s came first",
                  other->info.path ? other->path : "the core");
      return KERN_OK;
    }
  if (!cpu_enable(p->info.features)) {
    plugin_skip(p, KERN_ERROR_UNSUPPORTED, "the system does not let this process use AMX: %s",
                strerror(errno));
    return KERN_OK;
  }
  /* A library that was linked with -ffast-math switches flush-to-zero on as it loads. */
  fenv_t callers_mode;
  fegetenv(&callers_mode);
  const kern_status status = open_library(p);
  if (p->library) adopt_entry(p, operators);
  fesetenv(&callers_mode);
  return status;
}

static kern_status load_named(plugin *all, const operator_info *operators, const char *isa,
                              const char *isa_source, const plugin **top) {
  const plugin *refused = NULL;
  char usable[256] = "";
  for (plugin *p = all; p; p = p->next) {
    if (!p->info.skipped) snprintf(usable + strlen(usable), sizeof usable - strlen(usable), " %s", p->name);
    if (strcmp(p->name, isa) != 0) continue;
    if (!p->info.skipped && !is_in_use(p)) TRY(load(p, all, operators));
    if (is_in_use(p)) {
      *top = p;
      return KERN_OK;
    }
    if (refused == NULL) refused = p;
  }
  if (refused)
    return FAIL(refused->refusal, "%s is \"%s\", which cannot be used: %s", isa_source, isa, refused->reason);
  return REFUSE("%s is \"%.64s\"; it must be one of:%s", isa_source, isa, usable);
}

kern_status plugins_load(plugin *plugins, const operator_info *operators, const char *isa,
                         const char *isa_source) {
  const plugin *top = NULL;
  if (isa) TRY(load_named(plugins, operators, isa, isa_source, &top));
  for (plugin *p = plugins; p; p = p->next) {
    if (p->info.skipped || is_in_use(p)) continue;
    if (top && p->info.level >= top->info.level)
      plugin_skip(p, KERN_ERROR_UNSUPPORTED, "not below the requested ISA, %s", top->name);
    else
      TRY(load(p, plugins, operators));
  }
  return KERN_OK;
}

void plugins_unload(plugin *plugins) {
  while (plugins) {
    plugin *next = plugins->next;
    if (plugins->library) dlclose(plugins->library);
    free(plugins);
    plugins = next;
  }
}
