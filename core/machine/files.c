#include "machine/files.h"

#include "base/memory.h"
#include "machine/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static kern_status fail_to_read(void) {
  return FAIL(is_shortage(errno) ? KERN_ERROR_MEMORY : KERN_ERROR_ARGUMENT, "it cannot be read: %s",
              strerror(errno));
}

/* Mapping the file would save a copy, but would kill the process if someone cut the file meanwhile. */
static kern_status read_open_file(int fd, size_t limit, char **bytes, size_t *size) {
  struct stat file;
  if (fstat(fd, &file) != 0) return fail_to_read();
  if (!S_ISREG(file.st_mode))
    return REFUSE("it is %snot a regular file", S_ISDIR(file.st_mode) ? "a folder, " : "");
  if ((uint64_t)file.st_size > limit)
    return REFUSE("the file is too large: its size is %lld bytes, and the limit is %zu",
                  (long long)file.st_size, limit);
  *bytes = allocate(1, (size_t)file.st_size + 1, "the file");
  if (*bytes == NULL) return KERN_ERROR_MEMORY;
  for (ssize_t count = 1; count != 0 && *size < (size_t)file.st_size;) {
    count = read(fd, *bytes + *size, (size_t)file.st_size - *size);
    if (count < 0 && errno != EINTR) return fail_to_read();
    *size += count > 0 ? (size_t)count : 0;
  }
  return KERN_OK;
}

kern_status read_whole_file(const char *path, size_t limit, char **bytes, size_t *size) {
  *bytes = NULL;
  *size = 0;
  const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); /* a pipe would else block */
  if (fd < 0) return fail_to_read();
  const kern_status status = read_open_file(fd, limit, bytes, size);
  close(fd);
  return status;
}
