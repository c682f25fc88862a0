#include "model/weights/store.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

typedef struct store_entry {
  struct store_entry *next;
  owned_operator owned;
  const void *weights;
  size_t details_size;
  char details[];
} store_entry;

static _Atomic(store_entry *) *bucket_of(weight_store *all, operator_key key) {
  uint64_t hash = (uintptr_t)key.weights;
  for (size_t i = 0; key.weights == NULL && i < key.details_size / sizeof hash; i++) {
    uint64_t word = 0;
    memcpy(&word, (const char *)key.details + i * sizeof word, sizeof word);
    hash = (hash << 7 | hash >> 57) ^ word;
  }
  return &all->buckets[(hash ^ hash >> 32) * GOLDEN_RATIO >> 56];
}

void *find_packed(weight_store *all, operator_key key) {
  for (const store_entry *e = *bucket_of(all, key); e; e = e->next)
    if (e->weights == key.weights && e->details_size == key.details_size &&
        memcmp(e->details, key.details, key.details_size) == 0)
      return e->owned.op;
  return NULL;
}

size_t count_packings(weight_store *all, const void *weights) {
  size_t count = 0;
  for (const store_entry *e = *bucket_of(all, (operator_key){.weights = weights}); e; e = e->next)
    count += e->weights == weights;
  return count;
}

kern_status keep_in_store(weight_store *all, operator_key key, owned_operator made) {
  store_entry *entry = allocate(1, sizeof *entry + key.details_size, "the model");
  if (entry == NULL) return release_owned(made), KERN_ERROR_MEMORY;
  _Atomic(store_entry *) *bucket = bucket_of(all, key);
  *entry = (store_entry){*bucket, made, key.weights, key.details_size};
  if (key.details_size) memcpy(entry->details, key.details, key.details_size);
  while (!atomic_compare_exchange_weak(bucket, &entry->next, entry)) {
  }
  return KERN_OK;
}

void release_store(weight_store *all) {
  for (size_t i = 0; i < COUNT_OF(all->buckets); i++)
    for (store_entry *e = all->buckets[i], *next = NULL; e; e = next) {
      next = e->next;
      release_owned(e->owned);
      free(e);
    }
}
