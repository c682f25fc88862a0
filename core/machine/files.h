/* Reads the files that users name. */
#pragma once

#include <kern/kern.h>

/* A regular file of at most `limit` bytes, with a NUL after them. Release `*bytes` with free(), also after a
 * failure. The message does not name the file. */
kern_status read_whole_file(const char *path, size_t limit, char **bytes, size_t *size);
