/* Checks what a loaded plugin declares. */
#pragma once

#include <kern/plugin.h>

enum { MAX_KERNEL_NAME = 64 }; /* with its terminator */

bool is_valid_name(const char *name, size_t capacity);
bool is_known_operator(kern_operator op);

/* A kernel of any minor version, in this release's layout. */
kern_kernel plugin_entry_kernel(const kern_plugin *entry, size_t index);

/* True if the kernel list is sound; otherwise `problem` says what is wrong. */
bool plugin_entry_check(const kern_plugin *entry, char *problem, size_t capacity);
