/* Loads the plugins that may be used. The caller holds forks. */
#pragma once

#include "dispatch/operator_info.h"
#include "dispatch/search.h"

/* With an `isa`, only that plugin and those below it. `isa_source` names it in errors. */
kern_status plugins_load(plugin *plugins, const operator_info *operators, const char *isa,
                         const char *isa_source);
/* Frees the list too. */
void plugins_unload(plugin *plugins);
