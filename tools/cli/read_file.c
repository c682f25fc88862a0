#include "cli/read_file.h"

#include "cli/fail.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

char *read_file(const char *path, size_t limit, size_t *size) {
  char *bytes = NULL, block[1 << 16];
  FILE *from = fopen(path, "rb"), *to = from ? open_memstream(&bytes, size) : NULL;
  for (size_t count, total = 0; to && (count = fread(block, 1, sizeof block, from)) > 0;
       fwrite(block, 1, count, to))
    if ((total += count) > limit) fatal("%s is larger than the limit of %zu MiB", path, limit >> 20);
  if (to == NULL || ferror(from) || fclose(to) != 0) fatal("%s cannot be read: %s", path, strerror(errno));
  fclose(from);
  return bytes;
}
