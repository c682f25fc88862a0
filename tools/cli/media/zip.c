#include "cli/model/media.h"
#include "testkit/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

char *read_archived_text(const char *path, const char *name, size_t most_bytes) {
  zip_t *archive = zip_open(path, ZIP_RDONLY, NULL);
  zip_stat_t entry;
  zip_file_t *file = archive && zip_stat(archive, name, 0, &entry) == 0 && entry.size < most_bytes
                         ? zip_fopen(archive, name, 0)
                         : NULL;
  char *text = file ? checked_calloc((size_t)entry.size + 1, 1) : NULL;
  const bool is_whole =
      file && zip_fread(file, text, entry.size + 1) == (zip_int64_t)entry.size && strlen(text) == entry.size;
  if (file) zip_fclose(file);
  zip_discard(archive);
  if (is_whole) return text;
  free(text);
  return NULL;
}
