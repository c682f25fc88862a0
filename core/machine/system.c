#include "machine/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

void read_text(const char *path, char *text, size_t capacity) {
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t length = fd < 0 ? 0 : read(fd, text, capacity - 1);
  if (fd >= 0) close(fd);
  text[length < 0 ? 0 : length] = '\0';
}

const char *trusted_variable(const char *name) {
  const char *value = getauxval(AT_SECURE) ? NULL : getenv(name);
  return value && value[0] ? value : NULL;
}

void draw_random_bits(uint64_t *bits) { (void)!getentropy(bits, sizeof *bits); }

bool is_shortage(int error) { return error == ENOMEM || error == EMFILE || error == ENFILE; }

static bool can_open_two_files(void) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return !is_shortage(errno);
  close(ends[0]);
  close(ends[1]);
  return true;
}

bool has_headroom(size_t bytes) {
  bytes += 1 << 20; /* malloc grows by up to this much at a time */
  void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return can_open_two_files();
}
