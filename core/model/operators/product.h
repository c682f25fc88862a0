/* Products of matrices that may both vary. They are the inputs' last two axes, and the axes before those are
 * broadcast. */
#pragma once

#include "model/operators/formula.h"

typedef struct {
  bool is_transposed[2]; /* for each input */
} product_options;

/* Floats may have an 8-bit second input. Two 8-bit inputs give 8 bits, or their I32 sums. */
extern const node_kind product_kind;

/* For inputs whose shapes and types fit. The result is F32, or if both have 8 bits their I32 sums. */
tensor *product_of(formula *f, const product_options *o, tensor *a, tensor *b);
