/* Tuning files of earlier releases name kernels that have since been renamed or removed. */
#pragma once

#include <stdbool.h>

/* Whether a release had a built-in kernel of this full name. If so, `*successor` is the name that took its
 * place in the same plugin, without the plugin's; or NULL if none did. */
bool is_former_kernel(const char *name, const char **successor);
