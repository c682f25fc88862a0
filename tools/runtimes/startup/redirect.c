/* The dynamic loader's auditing library that `kern exec` names in $LD_AUDIT; see rtld-audit(7). It turns each
 * search for a runtime's library to the stand-in beside it. $LD_LIBRARY_PATH would lose to a DT_RPATH, and
 * $LD_PRELOAD to a dlopen() by the full path. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static struct stand_in {
  const char *stem, *file;
  char path[PATH_MAX];
  bool was_given;
} stand_ins[] = {{"libonnxruntime", .file = "libonnxruntime.so.1"},
                 {"libtensorflowlite_c", .file = "libtensorflowlite_c.so"}};
enum { STAND_IN_COUNT = sizeof stand_ins / sizeof *stand_ins };

/* Returning 0 makes the loader drop this library. */
EXPORTED unsigned int la_version(unsigned int version) {
  Dl_info self;
  const char *slash = dladdr(stand_ins, &self) ? strrchr(self.dli_fname, '/') : NULL;
  if (slash == NULL) return 0;
  for (struct stand_in *s = stand_ins; s < stand_ins + STAND_IN_COUNT; s++)
    snprintf(s->path, sizeof s->path, "%.*s/%s", (int)(slash - self.dli_fname), self.dli_fname, s->file);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* As in "libonnxruntime.so.1.24.2". A wheel's copy has a hash too, as in "libonnxruntime-3f2a9c1b.so". */
static bool is_named(const char *file, const char *stem) {
  enum { HASH_DIGITS = 8 };
  if (strncmp(file, stem, strlen(stem)) != 0) return false;
  file += strlen(stem);
  while (*file == '-' && strspn(file + 1, "0123456789abcdef") >= HASH_DIGITS)
    file += 1 + strspn(file + 1, "0123456789abcdef");
  return strncmp(file, ".so", 3) == 0 && file[3 + strspn(file + 3, ".0123456789")] == '\0';
}

/* The loader looks a library's symbol versions up under the name that was asked for. It adds that name to one
 * that is loaded already only if the name stays as it is. So a later search is turned at the first folder
 * instead. */
// NOLINTNEXTLINE(readability-non-const-parameter): the loader's header declares it
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag) {
  (void)cookie;
  const char *slash = strrchr(name, '/');
  for (struct stand_in *s = stand_ins; s < stand_ins + STAND_IN_COUNT; s++) {
    if (!is_named(slash ? slash + 1 : name, s->stem) || (s->was_given && flag == LA_SER_ORIG && !slash))
      continue;
    s->was_given = true;
    return s->path;
  }
  return (char *)name;
}
