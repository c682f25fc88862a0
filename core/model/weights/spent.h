/* Folding and packing make new weights of old ones. The old ones then only take up memory. */
#pragma once

#include "model/graph/network.h"

/* Below this, neither a search of the network nor packing ahead of the plans is worth it. */
enum { LARGE_WEIGHTS_BYTES = 128 << 10 };

/* The network that is being compiled, and the bytes that it has only borrowed from the caller. */
typedef struct {
  network *net;
  const void *borrowed;
  size_t borrowed_bytes;
  struct spent_range {
    const char *start;
    size_t bytes;
  } waiting[64];
  size_t waiting_count;
  uint64_t waiting_bytes;
} constant_owner;

/* For a constant of which a large copy has just been made. If it is large itself, its memory is given back
 * soon, unless the network still reads those bytes. */
void discard_if_spent(constant_owner *owner, const tensor *t);
/* Does so now, for all that wait. */
void discard_spent(constant_owner *owner);
