#include "cli/installation.h"

#include "cli/fail.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *installed_path(const char *folder, const char *name) {
  Dl_info library;
  char root[PATH_MAX], *path = NULL;
  if (!dladdr(kern_version(), &library) || !realpath(library.dli_fname, root))
    fatal("cannot find libkern.so");
  *strrchr(root, '/') = '\0';
  if (asprintf(&path, "%s/kern/%s/%s", root, folder, name) < 0) fatal("out of memory");
  return path;
}
