/* Products of matrices that may both vary. They are the inputs' last two axes, and the axes before those are
 * broadcast. */
#pragma once

#include "model/graph/graph.h"

typedef struct {
  bool is_transposed[2]; /* for each input */
} product_options;

extern const node_kind product_kind;
