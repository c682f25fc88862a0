#include "dispatch/search.h"

#include "base/memory.h"
#include "dispatch/plugin_entry.h"
#include "dispatch/plugin_file.h"
#include "machine/features.h"
#include "machine/system.h"
#include "scalar/plugin.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char file_prefix[] = "libkern_", file_suffix[] = ".so";
static char default_folder[PATH_MAX + sizeof "kern"];

/* At load time, because the library's path may be relative to a working directory that later changes. */
__attribute__((constructor)) static void locate_default_folder(void) {
  Dl_info self;
  char *slash = NULL;
  if (dladdr(file_prefix, &self) && self.dli_fname && realpath(self.dli_fname, default_folder))
    slash = strrchr(default_folder, '/');
  if (slash)
    memcpy(slash + 1, "kern", sizeof "kern");
  else
    default_folder[0] = '\0';
}

void plugin_skip(plugin *p, kern_status refusal, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(p->reason, sizeof p->reason, format, arguments);
  va_end(arguments);
  p->info.skipped = p->reason;
  p->refusal = refusal;
}

/* Skipping a plugin for this would leave the context on a lower ISA for good. */
static kern_status shortage(const char *path, int cause) {
  return FAIL(KERN_ERROR_MEMORY, "out of memory or file descriptors for reading %.256s: %s", path,
              strerror(cause));
}

static void check_features(plugin *p, bool has_probe) {
  const uint64_t missing = p->info.features & ~kern_cpu()->features & cpu_known_features();
  if (missing) {
    char names[256] = "";
    for (uint64_t bit = 1; bit; bit <<= 1)
      if (missing & bit)
        snprintf(names + strlen(names), sizeof names - strlen(names), " %s", kern_feature_name(bit));
    plugin_skip(p, KERN_ERROR_UNSUPPORTED, "the CPU lacks%s", names);
  } else if ((p->info.features & ~cpu_known_features()) && !has_probe) {
    plugin_skip(p, KERN_ERROR_UNSUPPORTED,
                "it needs a CPU feature that kern %s does not know, and has no probe", kern_version());
  }
}

static kern_status inspect(plugin *p) {
  const int fd = open(p->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); /* a FIFO must not block */
  if (fd < 0) {
    const int cause = errno;
    if (is_shortage(cause)) return shortage(p->path, cause);
    struct stat link;
    if (cause == ENOENT && lstat(p->path, &link) == 0)
      plugin_skip(p, KERN_ERROR_PLUGIN, "a dangling link");
    else
      plugin_skip(p, KERN_ERROR_PLUGIN, "the file cannot be opened: %s", strerror(cause));
    return KERN_OK;
  }
  kern_plugin_note note;
  const char *problem = plugin_file_read_note(fd, &note);
  close(fd);
  if (problem) {
    plugin_skip(p, KERN_ERROR_PLUGIN, "%s", problem);
  } else if (note.abi_major != KERN_PLUGIN_ABI_MAJOR) {
    plugin_skip(p, KERN_ERROR_PLUGIN, "it needs plugin ABI %u, and this kern has ABI %d", note.abi_major,
                KERN_PLUGIN_ABI_MAJOR);
  } else if (!is_valid_name(note.name, sizeof note.name)) {
    plugin_skip(p, KERN_ERROR_PLUGIN, "its declared name is not 1..31 letters, digits, '_' or '-'");
  } else {
    memcpy(p->name, note.name, sizeof note.name);
    p->info.level = note.level;
    p->info.features = (uint64_t)note.features_high << 32 | note.features_low;
    check_features(p, note.has_probe);
  }
  return KERN_OK;
}

static plugin *new_plugin(const char *folder, const char *file) {
  const size_t path_size = strlen(folder) + strlen(file) + 2;
  plugin *p = allocate(1, sizeof *p + path_size, "a plugin's record");
  if (p == NULL) return NULL;
  snprintf(p->path, path_size, "%s/%s", folder, file);
  p->info = (kern_plugin_info){.name = p->name, .path = p->path};
  return p;
}

static bool has_suffix(const char *name) {
  const size_t length = strlen(name);
  return length >= sizeof file_suffix && strcmp(name + length - strlen(file_suffix), file_suffix) == 0;
}

static bool has_prefix(const char *name) { return strncmp(name, file_prefix, strlen(file_prefix)) == 0; }

/* Inserts into the list at `*place` by path, so that the order does not depend on the file system. */
static kern_status add_file(plugin **place, const char *folder, const char *file) {
  plugin *p = new_plugin(folder, file);
  if (p == NULL) return KERN_ERROR_MEMORY;
  const char *stem = has_prefix(file) ? file + strlen(file_prefix) : file;
  snprintf(p->name, sizeof p->name, "%.*s", (int)(strlen(stem) - strlen(file_suffix)), stem);
  while (*place && strcmp((*place)->path, p->path) < 0) place = &(*place)->next;
  p->next = *place;
  *place = p;
  return inspect(p);
}

static kern_status add_location(plugin **list, char *location) {
  while (*list) list = &(*list)->next;
  DIR *folder = opendir(location);
  if (folder == NULL && is_shortage(errno)) return shortage(location, errno);
  if (folder == NULL) {
    char *slash = strrchr(location, '/');
    if (!has_suffix(slash ? slash + 1 : location)) return KERN_OK; /* as in $PATH, a folder may be absent */
    if (slash) *slash = '\0';
    return slash ? add_file(list, location, slash + 1) : add_file(list, ".", location);
  }
  kern_status status = KERN_OK;
  for (const struct dirent *item; status == KERN_OK && (item = readdir(folder)) != NULL;)
    if (has_prefix(item->d_name) && has_suffix(item->d_name)) status = add_file(list, location, item->d_name);
  closedir(folder);
  return status;
}

static kern_status discover(plugin **list, const char *search_path) {
  char location[sizeof default_folder];
  for (const char *rest = search_path ? search_path : ""; *rest; rest += *rest == ':') {
    const size_t length = strcspn(rest, ":");
    if (length >= PATH_MAX)
      return REFUSE("plugin_path has an entry of %zu bytes; the limit is %d", length, PATH_MAX - 1);
    snprintf(location, sizeof location, "%.*s", (int)length, rest);
    if (length > 0) TRY(add_location(list, location)); /* an empty entry is not the working directory */
    rest += length;
  }
  memcpy(location, default_folder, sizeof location);
  return location[0] ? add_location(list, location) : KERN_OK;
}

kern_status plugins_search(const char *search_path, plugin **plugins) {
  plugin *scalar = *plugins = new_plugin("", "");
  if (scalar == NULL) return KERN_ERROR_MEMORY;
  memcpy(scalar->name, "scalar", sizeof "scalar");
  scalar->info.path = NULL;
  scalar->entry = scalar_plugin;
  return discover(&scalar->next, search_path);
}

static bool is_sound(const plugin *p) { return p->refusal != KERN_ERROR_PLUGIN; }

static bool has_sound_copy(const plugin *wanted, const plugin *all) {
  for (const plugin *p = all; p; p = p->next)
    if (is_sound(p) && strcmp(p->name, wanted->name) == 0) return true;
  return false;
}

static bool is_in_default_folder(const plugin *p) {
  const size_t length = strlen(default_folder);
  return strncmp(p->path, default_folder, length) == 0 && strrchr(p->path, '/') == p->path + length;
}

/* Some of the built-in plugins may be left out on purpose, and the plugin path may lead to them. */
void plugins_describe_absence(const plugin *plugins, char *text, size_t size) {
  bool has_built_in = false;
  for (const plugin *p = plugins->next; p; p = p->next) {
    if (!is_sound(p) && is_in_default_folder(p) && !has_sound_copy(p, plugins)) {
      snprintf(text, size, "the plugin %.256s cannot be used, which may make kern much slower: %.200s",
               p->path, p->reason);
      return;
    }
    has_built_in |= is_sound(p) && p->info.level > KERN_LEVEL_SCALAR && p->info.level < KERN_LEVEL_CUSTOM;
  }
  if (!has_built_in)
    snprintf(text, size,
             "the built-in plugins are missing from %.256s, which makes kern tens of times slower",
             default_folder);
}
