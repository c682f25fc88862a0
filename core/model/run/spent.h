/* Folding makes new weights of old ones, such as in another order. The old ones then only take up memory. */
#pragma once

#include "model/graph/network.h"

/* The network whose constants are being folded, and the bytes that it has only borrowed from the caller. */
typedef struct {
  const network *net;
  const void *borrowed;
  size_t borrowed_bytes;
} constant_owner;

/* For a node that has just been folded and removed: discards its first input if that is large, unless its
 * bytes are still in use. */
void discard_spent_input(const constant_owner *owner, const node *folded);
