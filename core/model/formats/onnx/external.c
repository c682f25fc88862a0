/* Weights in other files. The model names those, so each must be shown to lie in its folder. */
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

static int compare_paths(const void *a, const void *b) { return strcmp(a, b); }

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

/* The first time, a file raises the limits on memory as the model's own bytes do. This takes `path`. */
static kern_status count_data_file(file_reader *file, char *path, size_t size) {
  char *const *place = (char *const *)tsearch(path, &file->data_files, compare_paths);
  if (place == NULL || *place != path) {
    free(path);
    return place ? KERN_OK : FAIL(KERN_ERROR_MEMORY, "out of memory: the model's files need more");
  }
  network *net = file->net;
  if (size > KERN_MAX_MODEL_BYTES - net->stored_bytes)
    return REFUSE("the model's files are too large: the limit is %zu bytes together", KERN_MAX_MODEL_BYTES);
  const uint64_t more = arena_for_file(size).left - arena_for_file(0).left;
  net->stored_bytes += size, net->memory.left += more, net->constants.left += more;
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

static kern_status read_from(const opened_file *data, message tensor_message, arena *memory, message *bytes) {
  uint64_t offset = 0;
  const bool has_offset = read_decimal(entry_of(tensor_message, "offset"), &offset) && offset <= data->size;
  uint64_t length = data->size - offset;
  if (!has_offset || !read_decimal(entry_of(tensor_message, "length"), &length) ||
      length > data->size - offset)
    return REFUSE("its offset and length do not lie within that file's %zu bytes", data->size);
  uint8_t *contents = NULL;
  bytes->size = min_size(bytes->size, (size_t)length);
  TRY(ARENA_NEW(memory, contents, bytes->size));
  bytes->bytes = contents;
  return read_part(data, (size_t)offset, contents, &bytes->size);
}

static kern_status open_and_read(file_reader *file, message tensor_message, const char *stated,
                                 message *bytes) {
  if (file->file.path == NULL)
    return REFUSE("a model that is loaded from bytes has no folder; load it by its path");
  char *path = NULL;
  opened_file data;
  kern_status status = resolve_stated(file->file.path, stated, &path);
  if (status == KERN_OK) status = open_file(path, KERN_MAX_MODEL_BYTES, &data);
  if (status != KERN_OK) return free(path), status;
  status = count_data_file(file, path, data.size);
  if (status == KERN_OK) status = read_from(&data, tensor_message, &file->net->constants, bytes);
  close_file(&data);
  return status;
}

kern_status read_external_bytes(file_reader *file, message tensor_message, const char *name, message *bytes) {
  const message given = entry_of(tensor_message, "location");
  const char *stated = NULL;
  TRY(copy_name(&file->net->memory, "", given.bytes, given.size, &stated));
  return failed_in(open_and_read(file, tensor_message, stated, bytes),
                   "tensor \"%.100s\" has external data in \"%.160s\"", name, stated);
}
