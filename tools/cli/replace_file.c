#include "cli/replace_file.h"

#include "cli/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path + 1) : 0;
}

/* realpath would not do: the last link may lead to a file that does not exist yet. */
static void follow_links(const char *path, char target[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char link[PATH_MAX];
  size_t length = (size_t)snprintf(target, PATH_MAX, "%s", path);
  for (int links = 0; length < PATH_MAX && links < MOST_LINKS; links++) {
    const ssize_t size = readlink(target, link, sizeof link - 1);
    if (size < 0) return;
    const size_t kept = link[0] == '/' ? 0 : (size_t)folder_length(target);
    length = kept + (size_t)snprintf(target + kept, PATH_MAX - kept, "%.*s", (int)size, link);
  }
  fatal("%s cannot be written: %s", path, strerror(length < PATH_MAX ? ELOOP : ENAMETOOLONG));
}

static void find_folder(const char *path, char folder[PATH_MAX + 1]) {
  char target[PATH_MAX];
  follow_links(path, target);
  snprintf(folder, PATH_MAX + 1, "%.*s.", folder_length(target), target);
}

/* The file itself cannot carry the lock, since a rename replaces it. Some network file systems have no locks.
 */
void lock_destination(const char *path) {
  char folder[PATH_MAX + 1];
  find_folder(path, folder);
  const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd >= 0) flock(fd, LOCK_EX);
}

void check_destination(const char *path) {
  char folder[PATH_MAX + 1];
  struct stat existing;
  if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) /* a rename must not replace a device */
    fatal("%s cannot be written: it is not a regular file", path);
  find_folder(path, folder);
  if (access(folder, W_OK) != 0) fatal("%s cannot be written: %s", path, strerror(errno));
}

static bool copy_permissions(const char *from, int fd) {
  struct stat existing;
  if (stat(from, &existing) == 0)
    return (fchown(fd, existing.st_uid, existing.st_gid) == 0 || errno == EPERM) &&
           fchmod(fd, existing.st_mode & 07777) == 0;
  const mode_t mask = umask(0);
  umask(mask);
  return fchmod(fd, 0666 & ~mask) == 0;
}

void replace_file(const char *path, const char *text, size_t size) {
  char target[PATH_MAX], temporary[PATH_MAX + 8];
  follow_links(path, target);
  snprintf(temporary, sizeof temporary, "%s.XXXXXX", target);
  const int fd = mkstemp(temporary);
  errno = fd < 0 ? errno : ENOSPC; /* what a short write means */
  if (fd >= 0 && write(fd, text, size) == (ssize_t)size && copy_permissions(target, fd) && fsync(fd) == 0 &&
      close(fd) == 0 && rename(temporary, target) == 0)
    return;
  const int cause = errno;
  if (fd >= 0) unlink(temporary);
  fatal("%s cannot be written: %s", path, strerror(cause));
}
