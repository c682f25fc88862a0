/* Inspects a plugin's file without running or mapping any of it. */
#pragma once

#include <kern/plugin.h>

/* NULL if `fd` holds a whole shared library for this architecture that carries kern's note; else why not.
 * The note's fields are as found, and not yet checked. */
const char *plugin_file_read_note(int fd, kern_plugin_note *note);
