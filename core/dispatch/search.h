/* Finds plugin files, and rules out those that their ELF note shows to be unusable. Runs none of
 * their code. */
#pragma once

#include <kern/plugin.h>

typedef struct plugin {
  struct plugin *next; /* in the order found */
  kern_plugin_info info;
  kern_status refusal; /* the error for a caller who names it although it was skipped */
  kern_plugin entry;   /* zero unless it is in use */
  void *library;
  char name[64], reason[384];
  char path[];
} plugin;

static inline bool is_in_use(const plugin *p) { return p->entry.kernel_count > 0; }

/* Starts the list with `scalar`, which is in use. On failure too, the list must be freed. */
kern_status plugins_search(const char *search_path, plugin **plugins);

/* After loading. Writes a sentence if kern's own folder is missing or has a damaged plugin. */
void plugins_describe_absence(const plugin *plugins, char *text, size_t size);

__attribute__((format(printf, 3, 4))) void plugin_skip(plugin *p, kern_status refusal, const char *format,
                                                       ...);
