/* Reads the files that users name. */
#pragma once

#include <kern/kern.h>

typedef struct {
  int fd;
  size_t size;
} opened_file;

/* A regular file of at most `limit` bytes. No message here names the file. */
kern_status open_file(const char *path, size_t limit, opened_file *file);
void close_file(const opened_file *file);
/* Reads `*size` bytes, and lowers that if the file ends first. */
kern_status read_part(const opened_file *file, size_t offset, void *bytes, size_t *size);

/* With a NUL after its bytes. Release `*bytes` with free(), also after a failure. */
kern_status read_whole_file(const char *path, size_t limit, char **bytes, size_t *size);
