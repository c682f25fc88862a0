/* The functions of two 8-bit values that have no kernel of their own. */
#pragma once

#include "model/operators/formula.h"

/* NULL for any other binary node. */
tensor *decompose_binary_of_bytes(formula *f, const node *n);
