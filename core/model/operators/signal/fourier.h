/* Fourier transforms, and the ways back from their complex results. */
#pragma once

#include "model/operators/formula.h"

/* The transform of floats along their last two axes, which are first cut, or padded with zeros, to the two
 * lengths in the second input. The last axis keeps only the results up to half its length. */
extern const node_kind real_fft_kind;

/* The transform along the last axis but one, whose size is a power of two. The last axis holds the one part
 * of a real value, or the two of a complex one; and in the output two. A real input gives the results up to
 * half. */
extern const node_kind fft_of_floats_kind;

/* The options of a node that turns complex values into floats. */
typedef enum { REAL_PART, IMAGINARY_PART, MAGNITUDE, SQUARED_MAGNITUDE } complex_part;
extern const node_kind complex_part_kind;

/* The transform along the last axis, of floats or complex values, with that length. */
tensor *transformed(formula *f, tensor *x, size_t length);
