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
} constant_owner;

/* For a constant of which a large copy has just been made: gives its memory back if it is large itself,
 * unless the network still reads those bytes. */
void discard_if_spent(const constant_owner *owner, const tensor *t);
