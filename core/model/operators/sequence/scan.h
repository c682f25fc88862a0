/* The step of a recurrent layer. It has a small plan of its own, which it runs for each time step. */
#pragma once

#include "model/operators/formula.h"

enum { MOST_STATES = 2 };

/* Adds the steps of one time step, and replaces each state with its next value, of the same shape. */
typedef void scan_body(formula *f, const node *n, tensor *slice, tensor **states);

/* Goes along the first axis of `sequence`. It returns all the values that the first state took, and replaces
 * the others with their last. */
tensor *scanned(formula *f, const node *n, scan_body *body, tensor *sequence, tensor **states, size_t count);
