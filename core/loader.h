/* Finds plugins, and loads those that may be used. */
#pragma once

#include <kern/plugin.h>

typedef struct plugin {
  struct plugin *next; /* in the order found */
  kern_plugin_info info;
  kern_status refusal; /* the error for a caller who names it although it was skipped */
  const kern_plugin *entry;
  void *library;
  char name[64], reason[384];
  char path[];
} plugin;

/* Starts with `scalar`. On failure too, `*plugins` must be unloaded. `isa_source` names `isa` in errors. */
kern_status plugins_load(const char *search_path, const char *isa, const char *isa_source, plugin **plugins);
void plugins_unload(plugin *plugins);
