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

static kern_status measure(int fd, size_t limit, size_t *size) {
  struct stat file;
  if (fstat(fd, &file) != 0) return fail_to_read();
  if (!S_ISREG(file.st_mode))
    return REFUSE("it is %snot a regular file", S_ISDIR(file.st_mode) ? "a folder, " : "");
  if ((uint64_t)file.st_size > limit)
    return REFUSE("the file is too large: its size is %lld bytes, and the limit is %zu",
                  (long long)file.st_size, limit);
  *size = (size_t)file.st_size;
  return KERN_OK;
}

kern_status open_file(const char *path, size_t limit, opened_file *file) {
  file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); /* a pipe would else block */
  if (file->fd < 0) return fail_to_read();
  const kern_status status = measure(file->fd, limit, &file->size);
  if (status != KERN_OK) close_file(file);
  return status;
}

void close_file(const opened_file *file) { close(file->fd); }

/* Mapping the file would save a copy, but would kill the process if someone cut the file meanwhile. */
kern_status read_part(const opened_file *file, size_t offset, void *bytes, size_t *size) {
  const size_t wanted = *size;
  *size = 0;
  for (ssize_t count = 1; count != 0 && *size < wanted;) {
    count = pread(file->fd, (char *)bytes + *size, wanted - *size, (off_t)(offset + *size));
    if (count < 0 && errno != EINTR) return fail_to_read();
    *size += count > 0 ? (size_t)count : 0;
  }
  return KERN_OK;
}

kern_status read_whole_file(const char *path, size_t limit, char **bytes, size_t *size) {
  *bytes = NULL;
  *size = 0;
  opened_file file;
  TRY(open_file(path, limit, &file));
  *bytes = allocate(1, file.size + 1, "the file");
  *size = file.size;
  const kern_status status = *bytes ? read_part(&file, 0, *bytes, size) : KERN_ERROR_MEMORY;
  close_file(&file);
  return status;
}
