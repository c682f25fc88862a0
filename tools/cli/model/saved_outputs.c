#include "cli/model/saved_outputs.h"

#include "cli/fail.h"
#include "cli/replace_file.h"
#include "testkit/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void keep_output(saved_output *saved, const kern_tensor_info *t, const void *data) {
  const size_t shape_bytes = t->rank * sizeof *t->shape;
  if (saved->runs++ == 0) {
    saved->first = *t;
    saved->first.shape = memcpy(saved->dims + 1, t->shape, shape_bytes);
    saved->stream = open_memstream(&saved->bytes, &saved->size);
  }
  if (t->rank != saved->first.rank || memcmp(t->shape, saved->first.shape, shape_bytes) != 0)
    fatal("\"%s\" has another shape in each window, so it cannot be written as one file", t->name);
  if (saved->stream == NULL || (t->bytes && fwrite(data, t->bytes, 1, saved->stream) != 1))
    fatal("out of memory");
}

char *write_output(saved_output *saved, const char *folder, size_t index) {
  if (mkdir(folder, 0777) != 0 && errno != EEXIST)
    fatal("the folder %s cannot be made: %s", folder, strerror(errno));
  char *path = NULL, *file = NULL;
  size_t size = 0;
  FILE *to = open_memstream(&file, &size);
  if (to == NULL || fclose(saved->stream) != 0 || asprintf(&path, "%s/output%zu.npy", folder, index) < 0)
    fatal("out of memory");
  kern_tensor_info all = saved->first;
  all.bytes = saved->size;
  saved->dims[0] = saved->runs;
  if (saved->runs > 1) all.shape = saved->dims, all.rank++;
  npy_write(to, &all, saved->bytes);
  if (fclose(to) != 0) fatal("out of memory");
  replace_file(path, file, size);
  free(file);
  free(saved->bytes);
  return path;
}
