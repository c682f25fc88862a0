/* Products of matrices that may both vary. They are the inputs' last two axes, and the axes before those are
 * broadcast. */
#pragma once

#include "model/operators/formula.h"

typedef struct {
  bool is_transposed[2]; /* for each input */
} matmul_options;

/* Floats may have an 8-bit second input. Two 8-bit inputs give 8 bits, or their I32 sums. */
extern const node_kind matmul_kind;

/* For inputs whose shapes and types fit. The result is F32, or if both have 8 bits their I32 sums. */
tensor *matmul_of(formula *f, const matmul_options *o, tensor *a, tensor *b);
/* The I32 sums, of floats that are whole numbers and whose single products are at most `largest`. Floats add
 * those exactly up to 2^24, so the depth goes in pieces that cannot pass that. */
tensor *matmul_of_whole_numbers(formula *f, const matmul_options *o, tensor *a, tensor *b, size_t largest);
