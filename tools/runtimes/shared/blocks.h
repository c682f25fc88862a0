/* Memory for tensors that several owners may hold, and that may outlast their model. Any thread may call
 * these. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

/* Memory that is fresh from the system costs more than a decoder's token does, whose cache is a new output
 * each time. So each of a model's outputs keeps the last of its blocks that was released. */
typedef struct spares spares;

typedef struct {
  void *data; /* aligned to a cache line */
  size_t room;
  atomic_size_t references;
  spares *home; /* or NULL */
  size_t output;
} block;

/* These three give NULL if memory is short. */
spares *create_spares(size_t output_count);
block *create_block(size_t bytes);
block *block_for_output(spares *home, size_t output, size_t bytes);

static inline block *share_block(block *b) {
  atomic_fetch_add(&b->references, 1);
  return b;
}
/* Both take NULL. Spares last until their blocks are released too. */
void release_block(block *b);
void release_spares(spares *home);
