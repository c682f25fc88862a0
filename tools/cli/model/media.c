#include "cli/model/media.h"

#include "cli/fail.h"
#include "cli/installation.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Debian's packages, to build a module and to load it. Dependencies.cmake lists them. */
static const struct { const char *module, *to_build, *to_load; } packages[] = {KERN_MEDIA_PACKAGES};

static char need[1024];

static void *open_module(const char *module) {
  char file[32];
  snprintf(file, sizeof file, "%s.so", module);
  char *path = installed_path("media", file);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  size_t i = 0;
  while (strcmp(packages[i].module, module) != 0) i++;
  if (library == NULL && access(path, F_OK) == 0)
    snprintf(need, sizeof need,
             "lib%s, which cannot be loaded (%s). On Debian or Ubuntu: sudo apt install %s", module,
             dlerror(), packages[i].to_load);
  else if (library == NULL)
    snprintf(need, sizeof need,
             "lib%s, and kern was built without it. On Debian or Ubuntu: sudo apt install %s, and then "
             "install kern again",
             module, packages[i].to_build);
  free(path);
  return library;
}

const char *media_need(const char *module) { return open_module(module) ? NULL : need; }

void *media_function(const char *module, const char *name, const char *doing, const char *path) {
  void *library = open_module(module);
  if (library == NULL) fatal("%s: %s needs %s", path, doing, need);
  void *function = dlsym(library, name);
  if (function == NULL) fatal("%s; install kern again", dlerror());
  return function;
}
