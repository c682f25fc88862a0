/* Guesses from their size whether a call's tensors are in the caches ("warm") or will come from memory
 * ("cold"). The fastest loop for one is slow for the other. Results never depend on the guess. */
#pragma once

#include <kern/plugin.h>

typedef struct {
  size_t cold_bytes; /* tensors that are this large together count as cold */
  const char *in_words;
} cache_rule;

/* `mode` is "warm", "cold", "auto" or NULL, and `source` names it in errors. */
kern_status cache_rule_create(const kern_machine *machine, const char *mode, const char *source,
                              cache_rule *rule);
