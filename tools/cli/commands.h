/* The commands. Each returns the exit status. */
#pragma once

#include "cli/settings.h"

int command_info(const settings *s);
int command_info_on_layer(const settings *s); /* with --shape */
int command_info_on_model(const settings *s); /* with --model */
int command_run(const settings *s);
int command_exec(const settings *s);
int command_bench(const settings *given);
int command_check(const settings *given);
int command_tune(const settings *given);
