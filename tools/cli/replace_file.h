/* Writes a file so that readers see the old one or the new one, never a part. Both fail with a message. */
#pragma once

#include <stddef.h>

/* For checking before minutes are spent on the content. */
void check_destination(const char *path);
/* A link stays a link, and an existing file keeps its mode and, if that is allowed, its owner. */
void replace_file(const char *path, const char *text, size_t size);
/* Waits until no other command holds this lock on the file's folder, and holds it until exit. */
void lock_destination(const char *path);
