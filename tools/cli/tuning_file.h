/* Adds to a tuning file. */
#pragma once

#include "cli/settings.h"

/* Fails unless the settings' output is absent, empty, a tuning file for this CPU, or to be replaced. */
void check_tuning_file(const settings *s);

/* `entries` is whole lines. They take the place of the file's entries for the same shapes, and all else
 * stays. */
void add_to_tuning_file(const settings *s, const char *entries);
