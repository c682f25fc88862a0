/* Small questions to the operating system. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of a file. An unreadable one gives empty text. */
void read_text(const char *path, char *text, size_t capacity);

/* NULL if the variable is unset or empty, or if the program runs with more rights than its user. */
const char *trusted_variable(const char *name);

/* Overwrites them with bits that differ from call to call, and from process to process. */
void draw_random_bits(uint64_t *bits);

/* Whether an errno means that memory or file descriptors ran out, which may pass. */
bool is_shortage(int error);

/* Whether the process could now open a few files and map `bytes`, with some to spare. It tells a shortage
 * from a fault where a library gives no errno. */
bool has_headroom(size_t bytes);
