#pragma once

#include <stddef.h>

/* The contents with a zero after them, to release with free(). It may be a pipe. Fails with a message. */
char *read_file(const char *path, size_t limit, size_t *size);
