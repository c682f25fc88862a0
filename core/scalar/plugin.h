/* The kernels that need no plugin file. Between them they take every shape of every operator. */
#pragma once

#include <kern/plugin.h>

extern const kern_plugin scalar_plugin;
