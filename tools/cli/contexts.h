/* Contexts and kernels, as the command line asks for them. */
#pragma once

#include "cli/settings.h"

/* Fails with the library's message. */
kern_context *open_context(const kern_context_options *options, const char *preferred_kernel);
/* Only the first time. */
void warn_of_missing_plugins(kern_context *ctx);

/* Whether --kernel, a glob, lets this kernel through. "All" leaves out the aliases. */
bool kernel_selected(const settings *s, const kern_kernel_info *kernel);

/* The library ignores an entry of the plugin path that does not exist, as $PATH does. Someone who typed it
 * wants to know, so this says so on standard error. */
void warn_of_absent_plugin_folders(const settings *s);
