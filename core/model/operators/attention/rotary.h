/* The rotary position embedding, as plugin.h defines it. */
#pragma once

#include "model/operators/formula.h"

/* The inputs are rows, and then their cosines and sines, which are broadcast to them and are as long as what
 * is rotated. All have at least two axes. The options are a bool: whether it is interleaved. */
extern const node_kind rotary_kind;

/* From a table that has one value for each pair. */
tensor *for_both_of_a_pair(formula *f, tensor *table, bool is_interleaved);
