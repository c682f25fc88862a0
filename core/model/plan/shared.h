/* The operators that a model's plans have in common, so that weights are packed once. Entries are only ever
 * added, and atomically, so threads that plan at once need no lock. */
#pragma once

#include "model/plan/step.h"

#include <stdatomic.h>

typedef struct {
  _Atomic(struct shared_entry *) buckets[256];
} shared_operators;

typedef struct {
  const void *weights; /* permanent ones */
  const void *details; /* all else that the operator depends on, as bytes */
  size_t details_size;
} operator_key;

/* NULL if there is none. */
void *find_shared(shared_operators *all, operator_key key);
/* Takes the operator and clears `*made`, unless these weights have too many packings already. */
kern_status offer_shared(shared_operators *all, operator_key key, owned_operator *made);
void release_shared(shared_operators *all);
