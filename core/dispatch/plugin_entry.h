/* Reads and checks what a loaded plugin declares. */
#pragma once

#include "dispatch/operator_info.h"

enum { MAX_KERNEL_NAME = 64 }; /* with its terminator */

bool is_valid_name(const char *name, size_t capacity);

/* These copy a struct of any minor version into this release's layout. */
kern_plugin plugin_in_this_layout(const kern_plugin *entry);
kern_kernel kernel_in_this_layout(const kern_kernel *kernel);

/* True if its kernels and aliases are sound; otherwise `problem` says what is wrong. */
bool plugin_entry_check(const kern_plugin *entry, const operator_info *operators, char *problem,
                        size_t capacity);
