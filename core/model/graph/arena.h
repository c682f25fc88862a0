/* Memory that is released all at once, and that a small file cannot make grow without bound. */
#pragma once

#include "base/error.h"

typedef struct arena {
  uint64_t left;                /* of its limit, in bytes */
  struct block *newest, *spare; /* lists. The second has those that borrowers have given back */
  struct arena *lender;
  char *unused; /* the rest of the block that small objects are cut from */
  size_t room, block_bytes;
  size_t size;       /* of all its blocks */
  bool is_exhausted; /* whether it has refused a request for passing its limit */
} arena;

/* Counts memory that is held elsewhere against the arena's limit. */
kern_status arena_charge(arena *a, uint64_t bytes);
/* Stores zeroed memory, aligned to a cache line, in the pointer that `result` points to. */
kern_status arena_allocate(arena *a, size_t count, size_t size, void *result);
#define ARENA_NEW(a, pointer, count)                                                                         \
  arena_allocate(a, count, sizeof(__typeof__(*(pointer))), (void *)&(pointer))
/* As arena_allocate, with those contents. */
kern_status arena_copy(arena *a, const void *contents, size_t bytes, void *result);
/* Adds a zeroed item to an array of `*count`, which starts as NULL and may move. */
kern_status arena_append(arena *a, void *array_pointer, size_t *count, size_t size);
#define ARENA_APPEND(a, array, count)                                                                        \
  arena_append(a, (void *)&(array), &(count), sizeof(__typeof__(*(array))))
/* Stores a short message in `*text`. */
__attribute__((format(printf, 3, 4))) kern_status arena_print(arena *a, const char **text, const char *format,
                                                              ...);
void arena_release(arena *a);

/* An empty arena, with the limit for a file of that size. */
static inline arena arena_for_file(uint64_t bytes) { return (arena){.left = 64 * (bytes + (1 << 20))}; }
/* An empty one for large, short-lived copies. It reuses the blocks of the last such arena, since fresh pages
 * are slow, and freed ones would stay in the heap as holes. */
static inline arena borrowed_arena(arena *lender) { return (arena){lender->left, .lender = lender}; }
