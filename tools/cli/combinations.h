/* Which commands and flags go together. */
#pragma once

#include "cli/options.h"
#include "cli/settings.h"

/* Exits on a mistake. `given` has an entry for each option_id. */
void check_combination(const settings *s, const bool *given);
