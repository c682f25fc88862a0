/* Weights in other files. The model names those, so each must be shown to lie in its folder. */
#include "base/memory.h"
#include "machine/files.h"
#include "model/formats/onnx/reader.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TENSOR_EXTERNAL_DATA = 13 };

typedef struct {
  char *path, *bytes; /* the first has no links */
  size_t size;
} data_file;

void release_data_file(void *given) {
  data_file *d = given;
  free(d->path);
  free(d->bytes);
  free(d);
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(((const data_file *)a)->path, ((const data_file *)b)->path);
}

static bool lies_within(const char *path, const char *folder) {
  const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
  return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool goes_up(const char *stated) {
  for (const char *at = stated; (at = strstr(at, "..")) != NULL; at++)
    if ((at == stated || at[-1] == '/') && (at[2] == '\0' || at[2] == '/')) return true;
  return false;
}

/* A cache may hold both files as links into another folder, so that which the model leads to counts too. */
static kern_status resolve_stated(const char *model, const char *stated, char **path) {
  char given[PATH_MAX], folder[PATH_MAX], whole[PATH_MAX], target[PATH_MAX];
  if (stated[0] == '/' || goes_up(stated)) return REFUSE("that is outside the model's folder");
  snprintf(given, sizeof given, "%s", model);
  if (realpath(dirname(given), folder) == NULL || realpath(model, target) == NULL ||
      (size_t)snprintf(whole, sizeof whole, "%s/%s", folder, stated) >= sizeof whole ||
      (*path = realpath(whole, NULL)) == NULL)
    return REFUSE("it cannot be read: %s", strerror(errno));
  if (lies_within(*path, folder) || lies_within(*path, dirname(target))) return KERN_OK;
  return REFUSE("that leads outside the model's folder");
}

/* Each file is read once, and raises the limits on memory as the model's own bytes do. */
static kern_status open_data_file(file_reader *file, const char *stated, const data_file **found) {
  data_file *d = allocate(1, sizeof *d, "the model");
  if (d == NULL) return KERN_ERROR_MEMORY;
  const kern_status status = resolve_stated(file->file.path, stated, &d->path);
  void *const *place = status == KERN_OK ? (void *const *)tsearch(d, &file->data_files, compare_paths) : NULL;
  *found = place ? *place : NULL;
  if (*found != d) {
    release_data_file(d);
    return place || status != KERN_OK ? status
                                      : FAIL(KERN_ERROR_MEMORY, "out of memory: the model's files need more");
  }
  network *net = file->net;
  TRY(read_whole_file(d->path, KERN_MAX_MODEL_BYTES - net->stored_bytes, &d->bytes, &d->size));
  const uint64_t more = arena_for_file(d->size).left - arena_for_file(0).left;
  net->stored_bytes += d->size, net->memory.left += more, net->constants.left += more;
  return KERN_OK;
}

/* False unless it is a number. Without any text, it stays as it is. */
static bool read_decimal(message text, uint64_t *number) {
  enum { MOST_DIGITS = 18 };
  if (text.size > 0) *number = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (i == MOST_DIGITS || text.bytes[i] < '0' || text.bytes[i] > '9') return false;
    *number = 10 * *number + (uint64_t)(text.bytes[i] - '0');
  }
  return true;
}

static message entry_of(message tensor_message, const char *key) {
  message value = {0};
  FOR_EACH_FIELD (entry, tensor_message, TENSOR_EXTERNAL_DATA)
    if (is_text(child_of(entry.contents, ENTRY_KEY), key)) value = child_of(entry.contents, ENTRY_VALUE);
  return value;
}

static kern_status find_in_file(file_reader *file, message tensor_message, const char *stated,
                                message *bytes) {
  const data_file *d = NULL;
  if (file->file.path == NULL)
    return REFUSE("a model that is loaded from bytes has no folder; load it by its path");
  TRY(open_data_file(file, stated, &d));
  uint64_t offset = 0;
  const bool has_offset = read_decimal(entry_of(tensor_message, "offset"), &offset) && offset <= d->size;
  uint64_t length = d->size - offset;
  if (!has_offset || !read_decimal(entry_of(tensor_message, "length"), &length) || length > d->size - offset)
    return REFUSE("its offset and length do not lie within that file's %zu bytes", d->size);
  bytes->bytes = (const uint8_t *)d->bytes + offset, bytes->size = (size_t)length;
  return KERN_OK;
}

kern_status find_external_bytes(file_reader *file, message tensor_message, const char *name, message *bytes) {
  const message given = entry_of(tensor_message, "location");
  const char *stated = NULL;
  TRY(copy_name(&file->net->memory, "", given.bytes, given.size, &stated));
  return failed_in(find_in_file(file, tensor_message, stated, bytes),
                   "tensor \"%.100s\" has external data in \"%.160s\"", name, stated);
}
