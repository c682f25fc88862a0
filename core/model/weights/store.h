/* Packed weights, and kernels that are ready to run. Programs find them here, so that each is made once. A
 * model has one store, and each of its programs another. Entries are only ever added, and atomically, so
 * threads that compile at once need no lock. */
#pragma once

#include <kern/kern.h>

#include <stdatomic.h>

/* An operator that a step uses, and how to destroy it; or nothing. */
typedef struct {
  void *op;
  void (*destroy)(void *op);
} owned_operator;

static inline void release_owned(owned_operator owned) {
  if (owned.op) owned.destroy(owned.op);
}

typedef struct {
  _Atomic(struct store_entry *) buckets[256];
  atomic_size_t bytes; /* roughly. Whoever adds weights counts them */
} weight_store;

typedef struct {
  const void *weights; /* they last as long as the store. NULL for a kernel without any */
  const void *details; /* all else that the operator depends on, as bytes */
  size_t details_size;
} operator_key;

/* NULL if there is none. */
void *find_packed(weight_store *all, operator_key key);
size_t count_packings(weight_store *all, const void *weights);
/* Takes the operator, even if it fails. One that nobody will look for needs no key. */
kern_status keep_in_store(weight_store *all, operator_key key, owned_operator made);
#define NO_KEY ((operator_key){0})
void release_store(weight_store *all);
