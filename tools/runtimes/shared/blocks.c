#include "runtimes/shared/blocks.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LINE = 64, PAGE = 4096, HUGE_BYTES = 128 << 20 };

struct spares {
  atomic_size_t references;
  size_t count;
  _Atomic(block *) kept[];
};

spares *create_spares(size_t output_count) {
  spares *home = calloc(1, sizeof *home + output_count * sizeof *home->kept);
  if (home == NULL) return NULL;
  atomic_init(&home->references, 1);
  home->count = output_count;
  return home;
}

static void destroy_block(block *b) {
  if (b) free(b->data);
  free(b);
}

void release_spares(spares *home) {
  if (home == NULL || --home->references > 0) return;
  for (size_t i = 0; i < home->count; i++) destroy_block(home->kept[i]);
  free(home);
}

/* In steps of up to an eighth, so that an output which grows mostly fits. The rest is never touched. */
static size_t room_for(size_t bytes) {
  size_t step = LINE;
  while (step < bytes / 16) step *= 2;
  return (bytes / step + 1) * step;
}

/* Asking for all the pages of a large block at once saves a fault for each. Ctrl-C has to wait for that, so
 * it has a limit. */
static void *fresh_memory(size_t bytes) {
  enum { LARGE_BYTES = 1 << 20, POPULATE_WRITE = 23 /* since Linux 5.14 */ };
  void *memory = aligned_alloc(bytes < LARGE_BYTES ? LINE : PAGE, room_for(bytes));
  if (memory == NULL || bytes < LARGE_BYTES) return memory;
  if (bytes >= 4 * (size_t)LARGE_BYTES) madvise(memory, bytes, MADV_HUGEPAGE); /* as NumPy does */
  madvise(memory, bytes < HUGE_BYTES ? bytes : HUGE_BYTES, POPULATE_WRITE);
  return memory;
}

block *create_block(size_t bytes) {
  block *b = bytes <= PTRDIFF_MAX ? malloc(sizeof *b) : NULL;
  if (b) *b = (block){fresh_memory(bytes), room_for(bytes), .references = 1};
  if (b && b->data) return b;
  free(b);
  return NULL;
}

block *block_for_output(spares *home, size_t output, size_t bytes) {
  block *b = atomic_exchange(&home->kept[output], NULL);
  if (b == NULL || b->room != room_for(bytes)) {
    destroy_block(b);
    if ((b = create_block(bytes)) == NULL) return NULL;
  }
  home->references++;
  b->references = 1;
  b->home = home, b->output = output;
  return b;
}

/* A huge one is not worth holding on to. */
void release_block(block *b) {
  if (b == NULL || --b->references > 0) return;
  spares *home = b->home;
  destroy_block(home && b->room <= HUGE_BYTES ? atomic_exchange(&home->kept[b->output], b) : b);
  release_spares(home);
}
