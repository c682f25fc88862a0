/* Finds a node that puts one number in the place of some elements, however it is spelled. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  tensor *kept, *mask; /* the second is of BOOL, from before any negation */
  bool hidden_at;
  float fill;
} masking;

bool find_masking(const node *n, masking *found);
